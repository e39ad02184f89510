"""No figure on the page comes from a model that knew the answers, and the advice follows them."""

from dataclasses import replace

import polars as pl
import pytest
from classroom import classroom, course_of, histories
from lessons import fixed_model
from polars.testing import assert_frame_equal

from passcast import fit
from passcast.concepts import derive_concepts
from passcast.methods.irt import Irt
from passcast.report import report
from passcast.report.advice import what_to_rely_on
from passcast.report.scores import Backtest, Measure

IN_LAST_LAB = pl.col("problem").is_in(["p8", "p9", "p10", "p11"])


def quick(course, **options):
    """A report by `irt`, which fits in no time."""
    return report(course, fit(course, "irt"), **options)


@pytest.fixture
def refits(monkeypatch):
    """Each course that `irt` is fitted on from now on, with the queries that it then answers."""
    calls, real_fit, real_forecast = [], Irt.fit, Irt.forecast

    def spy_on_fit(self, course):
        self.saw = course
        real_fit(self, course)

    def spy_on_forecast(self, course, queries):
        if queries["student"].n_unique() > 1:  # a fit tries itself out on one
            calls.append((self.saw, queries))
        return real_forecast(self, course, queries)

    monkeypatch.setattr(Irt, "fit", spy_on_fit)
    monkeypatch.setattr(Irt, "forecast", spy_on_forecast)
    return calls


def test_looking_back_the_forecast_knows_nothing_of_what_happened():
    past = histories(students=20)
    flipped = {
        student: [(n, failed if n < 8 else [] if failed else ["t0"]) for n, failed in own]
        for student, own in past.items()
    }
    real, other = (quick(course_of(each), assignment="lab2") for each in (past, flipped))
    assert real.heading.looking_back
    assert not real.forecasts["passed"].equals(other.forecasts["passed"])
    outcomes = ["passed", "solved"]
    assert_frame_equal(real.forecasts.drop(outcomes), other.forecasts.drop(outcomes))
    known = ["student", "behind", "reasons"]
    assert_frame_equal(real.students[known], other.students[known])
    assert_frame_equal(real.mastery.levels, other.mastery.levels)
    assert "cannot be set beside what happened" in real.notes[0].text


@pytest.mark.parametrize("earlier_cohort", [False, True])
def test_the_backtest_is_in_the_reports_situation_and_never_sees_its_answers(
    earlier_cohort, refits
):
    course = classroom(students=40)
    is_current = pl.col("student") >= ("024" if earlier_cohort else "")
    cohorts = course.students.with_columns(cohort=is_current.cast(pl.String))
    course = replace(course.where(~(is_current & IN_LAST_LAB)), students=cohorts)
    (backtest,) = quick(course).backtests
    assert backtest.kind == ("seen" if earlier_cohort else "new")
    scored = "p8" if earlier_cohort else "p4"  # earlier problems are replayed, for the level
    rounds = [
        (saw, queries)
        for saw, queries in refits
        if saw.steps.height < course.steps.height and scored in queries["problem"]
    ]
    assert len(rounds) == 2 * (3 if earlier_cohort else 1)  # for each of the two chances
    for saw, queries in rounds:
        assert saw.steps.join(queries, on=["student", "problem"]).is_empty()
        assert saw.steps["problem"].is_in(queries["problem"].implode()).any() == earlier_cohort
        assert set(queries["seen"]) <= {4, 8}


def test_concepts_derived_from_held_out_programs_are_unknown_to_the_backtest(refits):
    course = classroom(students=24).where(~IN_LAST_LAB)
    solved = pl.col("code").str.replace("return x", "return x + 0")
    bare = course.problems.with_columns(concepts=pl.lit(None, pl.String))
    course = replace(course, problems=bare, submissions=course.submissions.with_columns(solved))
    course = derive_concepts(course)
    assert "p4" in course.concepts["problem"]
    quick(course)
    rewound = [saw for saw, _ in refits if "p4" not in saw.steps["problem"]]
    assert rewound
    assert not any("p4" in saw.concepts["problem"] for saw in rewound)


@pytest.mark.parametrize(("knows_problems", "refitted"), [(True, "irt"), (False, None)])
def test_a_given_model_is_not_tested_on_new_problems_that_it_knows(knows_problems, refitted):
    course = classroom(students=40).where(~IN_LAST_LAB)
    own, others = (course.of_students(course.students["student"][i::2]) for i in (0, 1))
    if not knows_problems:
        renamed = pl.format("other {}", "problem").alias("problem")
        tables = ("submissions", "problems", "tests")
        others = replace(others, **{t: others.tables[t].with_columns(renamed) for t in tables})
    made = report(own, fit(others, "irt"))
    (backtest,) = made.backtests
    assert (backtest.kind, backtest.refitted) == ("new", refitted)
    assert ("model itself" in made.html()) != knows_problems
    if knows_problems:
        assert backtest.test_order["within_item_auc"] == pytest.approx(0.5)


def test_a_slow_method_is_not_refitted_and_the_page_says_so(monkeypatch):
    course = classroom(students=12).where(~IN_LAST_LAB)
    monkeypatch.setattr(Irt, "fits_quickly", False)
    made = quick(course)
    assert made.backtests[0].refitted == "auto"
    assert "not the given <code>irt" in made.html()


def test_a_mix_of_seen_and_new_problems_gets_both_backtests():
    begun = (pl.col("student") < "012") & (pl.col("problem") == "p8")
    course = classroom(students=30).where(~IN_LAST_LAB | begun)
    assert [(b.kind, b.problems) for b in quick(course).backtests] == [("seen", 1), ("new", 3)]


def test_coin_flips_are_too_thin_to_beat_the_item_mean():
    made = quick(classroom(students=30, ability_spread=0).where(~IN_LAST_LAB))
    assert made.backtests[0].verdict == "thin"
    assert {item.claim: item.reliance for item in made.advice}["students"] == "guess"
    assert "too thin to beat the item mean" in made.html()


def test_groups_are_scored_unless_they_are_small():
    course = classroom(students=24)
    group = pl.when(pl.col("student") < "020").then(pl.lit("day")).otherwise(pl.lit("evening"))
    page = quick(replace(course, students=course.students.with_columns(group=group))).html()
    assert "<bdi>day</bdi>" in page
    assert "evening" not in page


def advice_on(forecasts, observed, test_order=0.8, own_miss=None, low=0.45):
    def scores(right):
        return {"students": 200, "within_item_auc": right, "within_item_auc_low": right - 0.02}

    backtest = Backtest(
        kind="new",
        problems=4,
        refitted="auto",
        measures={"first": Measure(scores(0.8), {}, True, pl.DataFrame())},
        pass_rates=pl.DataFrame(
            {"forecast": forecasts, "observed": observed, "low": low, "high": 1 - low}
        ),
        test_order=scores(test_order),
    )
    return {item.claim: item for item in what_to_rely_on(None, [backtest], "first", own_miss)}


def test_misses_in_opposite_directions_do_not_earn_an_all_clear():
    assert advice_on([0.5, 0.5], [0.53, 0.47])["pass rate"].reliance == "rely"
    assert advice_on([0.5], [0.5])["pass rate"].reliance == "rough", "one hit may be luck"
    for missed in (advice_on([0.5, 0.5], [0.69, 0.31]), advice_on([0.5], [0.5], own_miss=19)):
        assert missed["pass rate"].reliance == "guess"
        assert "19 points" in missed["pass rate"].evidence


def test_small_misses_beside_a_wide_range_are_taken_for_luck():
    advice = advice_on([0.5, 0.5], [0.53, 0.47], low=0.33)["pass rate"]
    assert advice.reliance == "rough"
    assert "The likely range is wide" in advice.evidence


def test_a_pick_that_is_right_54_times_in_100_is_called_a_coin_toss():
    advice = advice_on([0.5], [0.5], test_order=0.54)
    assert (advice["students"].reliance, advice["tests"].reliance) == ("rely", "guess")
    assert "54% of the time. That is about as good as a coin toss." in advice["tests"].evidence


def test_the_pages_own_miss_is_told_beside_its_forecast():
    course = classroom(students=20)
    hopeful = fixed_model(dict.fromkeys(course.problems["problem"], 0.99))
    made = report(course, hopeful, assignment="lab2")
    observed = course.steps.filter(IN_LAST_LAB)["passed"].mean()
    miss = round(100 * made.level.overall.pass_rate) - round(100 * observed)
    assert miss > 30
    overview = made.html().partition('data-view="students"')[0]
    assert f"It missed by up to {miss} points" in overview
