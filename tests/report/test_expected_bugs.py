from dataclasses import replace

import polars as pl
import pytest
from bug_histories import diagnosed, random_class
from classroom import classroom

from passcast.report import report
from passcast.report.expected_bugs import expected_bugs
from passcast.report.sharing import for_sharing
from passcast.situation import situation_of

pytestmark = pytest.mark.xdist_group("report")


def likely(histories, problem):
    problems = pl.DataFrame({"problem": [f"p{number}" for number in range(7)]})
    course, diagnoses = diagnosed(histories, problems=problems)
    return expected_bugs(situation_of(course, problems=[problem]), diagnoses)[problem]


def test_the_ranking_is_personal_only_where_the_backtest_says_so():
    with_habits, without = likely(random_class(0.9), "p6"), likely(random_class(0), "p6")
    assert with_habits.is_new
    assert with_habits.backtest.personal > with_habits.backtest.for_class
    assert [with_habits.personal[f"s{n}"][0].heading for n in (3, 4)] == ["bug 3", "bug 4"]
    assert (without.backtest.is_personal, without.personal, len(without.for_class)) == (
        False,
        {},
        3,
    )


def test_looking_back_the_ranking_knows_nothing_of_what_happened():
    histories = random_class(0.9)
    otherwise = {student: own | {"p5": "another"} for student, own in histories.items()}
    assert likely(histories, "p5") == likely(otherwise, "p5")


def test_the_copy_for_sharing_has_no_bugs_or_failing_programs(demo_report):
    assert demo_report.forecasts["failing_code"].count() > 0
    problem, found = next(iter(demo_report.bugs.likely.items()))
    secret = replace(found, for_class=[replace(found.for_class[0], heading="SECRET")])
    full = replace(demo_report, bugs=replace(demo_report.bugs, likely={problem: secret}))
    shared = for_sharing(full)
    assert "SECRET" in full.html()
    assert "SECRET" not in shared.html()
    assert shared.forecasts["failing_code"].count() == 0


def test_a_course_in_a_language_that_is_not_read_gets_a_report_without_programs():
    course = classroom(14, problems=4)
    course = course.where((pl.col("problem") != "p3") | (pl.col("student") >= "010"))
    foreign = replace(course, problems=course.problems.with_columns(language=pl.lit("haskell")))
    forecasts = report(foreign, problems=["p3"]).forecasts
    assert forecasts["probability"].count() > 0
    assert forecasts["code"].count() == 0
