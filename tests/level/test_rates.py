"""Simulated Rasch classes, whose true pass rates are known, and cases worked out on paper."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from labs import lab_course, steady
from lessons import fixed_model

from passcast import UserError, fit, load_model, make_course, pass_rates
from passcast.level import class_level, with_turnout
from passcast.level.uncertainty import level_errors, true_variance
from passcast.logistic import sigmoid
from passcast.report.models import LIGHT_SETTINGS

LABS, SIZE = 3, 4
PROBLEMS = pl.DataFrame(
    {"problem": f"p{number}", "assignment": f"lab{number // SIZE}"} for number in range(LABS * SIZE)
)
LAST_LAB = PROBLEMS["problem"].tail(SIZE).to_list()
IN_LAST_LAB = pl.col("problem").is_in(LAST_LAB)


def work(cohort, students, easiness, random, strength=0.0):
    """Every student's one attempt at every problem."""
    chances = sigmoid(random.normal(strength, 0.8, (students, 1)) + easiness)
    ids = pl.DataFrame({"student": [f"{cohort}-{number}" for number in range(students)]})
    return ids.join(
        PROBLEMS.select("problem"), how="cross", maintain_order="left_right"
    ).with_columns(
        score=(random.random(chances.shape) < chances).ravel() * 1.0, cohort=pl.lit(cohort)
    )


def course_of(*cohorts):
    rows = pl.concat(cohorts)
    students = rows.select("student", "cohort").unique(maintain_order=True)
    return make_course(rows.drop("cohort"), students=students, problems=PROBLEMS)


def auto(course):
    return fit(course, settings=LIGHT_SETTINGS, grade=False)


def observed(rows):
    return rows.filter(IN_LAST_LAB).group_by("problem").agg(observed=pl.mean("score"))


@pytest.mark.parametrize(("students", "is_known"), [(60, False), (10, True)])
def test_the_ranges_hold_about_four_times_in_five(students, is_known):
    held = []
    for seed in range(20):
        random = np.random.default_rng(seed)
        of_labs = random.normal(0.3, 0.4, LABS).repeat(SIZE)
        easiness = random.normal(of_labs, random.uniform(0.3, 1))
        rows = work("now", students, easiness, random, strength=random.normal(0, 0.4))
        past = course_of(rows.filter(~IN_LAST_LAB))
        model = fit(course_of(work("then", 40, easiness, random)) if is_known else past, "irt")
        rates = pass_rates(model, past, LAST_LAB).join(observed(rows), on="problem")
        held += rates["observed"].is_between(rates["low"], rates["high"]).to_list()
    assert 0.68 < np.mean(held) < 0.93


@pytest.mark.parametrize("strength", [-1.2, 1.2])
@pytest.mark.parametrize("fitted_on_both", [False, True])
def test_a_class_unlike_last_years_moves_the_rate(strength, fitted_on_both):
    random = np.random.default_rng(0)
    easiness = random.normal(0, 0.5, LABS * SIZE)
    then, now = work("then", 300, easiness, random), work("now", 300, easiness, random, strength)
    first_lab = now.filter(pl.col("problem").is_in(PROBLEMS["problem"].head(SIZE).implode()))
    course = course_of(then, first_lab) if fitted_on_both else course_of(first_lab)
    model = auto(course if fitted_on_both else course_of(then))

    real = observed(now)["observed"].mean()
    own_chances = model.predict(course, now["student"].unique(), LAST_LAB)["probability"].mean()
    shifted = pass_rates(model, course, LAST_LAB)["pass_rate"].mean()
    assert abs(own_chances - real) > 0.08
    assert abs(shifted - real) < 0.6 * abs(own_chances - real)


def test_results_on_the_forecast_assignment_do_not_move_the_rate():
    random = np.random.default_rng(0)
    easiness = random.normal(0, 0.5, LABS * SIZE)
    model, now = (
        auto(course_of(work("then", 40, easiness, random))),
        work("now", 40, easiness, random),
    )
    flipped = now.with_columns(
        score=pl.when(IN_LAST_LAB).then(1 - pl.col("score")).otherwise("score")
    )
    real, other = (pass_rates(model, course_of(rows), LAST_LAB) for rows in (now, flipped))
    assert real.equals(other)


def test_classmates_early_results_on_an_open_lab_do_not_shift_it():
    model = fixed_model({f"p{lab}.{n}": 0.5 for lab in (1, 2) for n in range(3)})
    rates = [
        pass_rates(
            model, lab_course(steady(20, "++- ...") | steady(5, f"++- {early}", "e"), 2), ["p2.2"]
        )
        for early in ("++.", "--.")
    ]
    assert rates[0].equals(rates[1])


def test_an_early_starters_result_is_not_in_their_own_forecast():
    model = fit(lab_course(steady(9, "++- +-+", "s") | steady(9, "-+- --+", "t"), 2), "irt")
    passed, failed = (
        pass_rates(model, lab_course(steady(9, "++- ...", "a") | {"e": f"++- {it}.."}, 2), ["p2.0"])
        for it in "+-"
    )
    assert passed.equals(failed)


def test_a_smaller_class_widens_the_range_by_the_textbook_amount():
    """At one half, luck gives the angle a deviation of 0.1 for 25 students, and 0.05 for 100."""
    course = lab_course({"s": "+"}, labs=1)
    model = replace(fixed_model({}), problems=["p1.0"])

    def margin(students):
        ids = [f"new{number}" for number in range(students)]
        columns = {"student": ids, "problem": "p1.0", "seen": 0, "probability": 0.5, "turnout": 1.0}
        rate, low, high = class_level(model, course, ids, pl.DataFrame(columns)).overall
        assert (rate, low + high) == pytest.approx((0.5, 1))
        return (np.arcsin(np.sqrt(high)) - np.pi / 4) / 1.2816

    assert margin(25) ** 2 - margin(100) ** 2 == pytest.approx(0.1**2 - 0.05**2, rel=1e-3)


def test_those_who_have_left_hardly_count():
    course = lab_course(steady(6, "+++ ++-") | steady(2, "--- ...", "gone"))
    students = course.students["student"].to_list()
    rows = with_turnout(
        pl.DataFrame({"student": ["s00", "gone00"], "problem": "p3.0"}), course, students
    )
    assert rows["turnout"].to_list() == [(3 + 0.75) / 4, 0.75 / 4]


def test_a_variance_follows_the_prior_until_there_are_many_misses():
    def estimate(count):
        return true_variance(pl.Series([2.0] * count), pl.Series([1.0] * count), prior=0.5)

    assert estimate(0) == pytest.approx(0.5 * (1.5332 / 1.2816) ** 2, rel=1e-3)  # t with 4 degrees
    assert estimate(50_000) == pytest.approx(2**2 - 1, rel=0.01)


def test_a_saved_model_remembers_how_well_it_knows_each_problem(tmp_path):
    random = np.random.default_rng(0)
    rows = work("then", 80, np.zeros(LABS * SIZE), random)
    few = (pl.col("problem") == "p8") & pl.col("student").is_in(["then-0", "then-1", "then-2"])
    auto(course_of(rows.filter(~IN_LAST_LAB | few))).save(tmp_path)
    this_year = course_of(work("now", 5, np.zeros(LABS * SIZE), random).head(1))
    errors = level_errors(load_model(tmp_path), this_year)
    many, three, none = errors[[0, 8, 9]].to_dicts()
    assert many["own"] < three["own"] < none["own"]
    assert [row["is_new"] for row in (many, three, none)] == [False, False, True]


def test_a_course_whose_problems_differ_more_gets_wider_ranges():
    def width(spread):
        easiness = np.tile([spread, -spread, -spread, spread], LABS)
        past = course_of(work("now", 80, easiness, np.random.default_rng(0)).filter(~IN_LAST_LAB))
        rates = pass_rates(auto(past), past, LAST_LAB)
        return (rates["high"] - rates["low"]).mean()

    assert width(1.5) > 1.4 * width(0)


def test_mistakes_of_the_caller_are_named():
    course = lab_course(steady(4, "+-"))
    with pytest.raises(UserError, match="--target first"):
        pass_rates(fit(course, "irt", "solved"), course, ["p2.0"])
    model = fit(course, "irt")
    with pytest.raises(UserError, match="nowhere"):
        pass_rates(model, course, ["nowhere"])
    with pytest.raises(UserError, match="at least one problem"):
        pass_rates(model, course, [])
