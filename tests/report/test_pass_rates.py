"""The class's pass rate on the page: its range, its shift, and an assignment that is still open."""

import re
from dataclasses import replace

import polars as pl
import pytest
from classroom import course_of, histories
from labs import lab_course, steady
from polars.testing import assert_frame_equal

from passcast import fit, pass_rates
from passcast.report import report


def overview(made):
    """The words of the first view."""
    page = made.html().partition('data-view="students"')[0].rpartition("</style>")[2]
    return " ".join(re.sub(r"<script.*?</script>|<[^>]*>", "", page, flags=re.DOTALL).split())


@pytest.fixture(scope="module")
def weaker_class():
    """Last year's model, and a class in which everyone has failed most of the first lab."""
    model = fit(course_of(histories(students=60)), "irt")
    work = {
        f"new{student}": [(n, ["t0"] if n else failed) for n, failed in own if n < 4]
        for student, own in histories(students=40, seed=1).items()
    }
    course = course_of(work)
    return model, course, report(course, model, shareable=True)


def test_the_page_has_the_rates_and_ranges_of_pass_rates(weaker_class):
    model, course, made = weaker_class
    wholes = made.items.filter(pl.col("test").is_null())
    rates = pass_rates(model, course, wholes["problem"])
    assert_frame_equal(
        wholes.select("problem", "low", "high", pass_rate="probability"),
        rates,
        check_column_order=False,
    )
    text, (_, low, high) = overview(made), made.level.overall
    assert f"likely between {low:.0%} and {high:.0%}" in text
    assert f"{rates['low'][0]:.0%} to {rates['high'][0]:.0%}" in text


def test_a_weaker_class_lowers_the_class_figures_together_and_no_students_chance(weaker_class):
    model, course, made = weaker_class
    own = model.predict(course, problems=["p4"]).filter(pl.col("test").is_null())["probability"]
    shown = made.forecasts.filter(pl.col("test").is_null(), problem="p4")["probability"]
    assert shown.sort().to_list() == pytest.approx(own.sort().to_list())
    whole, *tests = made.items.filter(problem="p4").to_dicts()
    assert whole["probability"] < own.mean() - 0.03
    of_test = made.forecasts.filter(problem="p4", test=tests[0]["test"])["probability"].mean()
    more_failures = (1 - whole["probability"]) / (1 - own.mean())
    assert 1 - tests[0]["probability"] == pytest.approx((1 - of_test) * more_failures)
    assert whole["solving"] >= whole["probability"]
    assert "this class did worse than" in overview(made)
    assert "in the model" in overview(made), "the earlier takers are not in this course"


def test_an_open_lab_is_told_as_work_so_far_by_this_class():
    course = lab_course(steady(12, "+o- +-.") | steady(4, "++o ...", "later"), labs=2)
    returns = course.submissions.filter(student="s00", problem="p2.0").with_columns(
        pl.col("time") + pl.duration(days=1)
    )
    failed_first = pl.when(student="s00", problem="p2.0").then(pl.lit("wrong")).otherwise("verdict")
    submissions = pl.concat([course.submissions.with_columns(verdict=failed_first), returns])
    due = pl.when(assignment="lab2").then(pl.lit("2999-01-01"))
    course = replace(
        course, submissions=submissions, problems=course.problems.with_columns(due=due)
    )
    made = report(course, fit(course, "irt"))
    text = overview(made)
    assert "So far, 46% of first submissions have passed, and students have solved 50%" in text
    assert "Have begun" in text
    assert "Earlier takers" not in made.html()
    assert "efore moving on" not in text
