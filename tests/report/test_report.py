from dataclasses import replace

import polars as pl
import pytest
from classroom import classroom, course_of, histories
from lessons import fixed_model, verdict_course
from polars.testing import assert_frame_equal

from passcast import UserError, fit, write_course
from passcast.course import make_course
from passcast.methods.irt import Irt
from passcast.report import report
from passcast.report.sharing import for_sharing

pytestmark = pytest.mark.xdist_group("report")

LAST_LAB = ["p8", "p9", "p10", "p11"]
IN_LAST_LAB = pl.col("problem").is_in(LAST_LAB)


def quick(course, **options):
    """A report by `irt`, which fits in no time."""
    return report(course, fit(course, "irt"), **options)


def test_the_demo_opens_with_the_weakest_students_and_beats_the_item_mean(demo, demo_report):
    heading, students = demo_report.heading, demo_report.students
    assert (heading.assignment, heading.looking_back, heading.ranked_by) == ("lab4", False, "first")
    assert students["first"].is_sorted()
    assert (students["solved"] >= students["first"]).all()
    assert set(students["student"]) == set(demo.students.filter(cohort=heading.cohort)["student"])
    record = dict(demo.steps.group_by("student").agg(pl.mean("passed")).rows())
    assert max(map(record.get, students["student"][:3])) < min(
        map(record.get, students["student"][-3:])
    )
    (backtest,) = demo_report.backtests
    assert (backtest.kind, backtest.verdict) == ("seen", "better")
    assert backtest.measures["first"].item_mean["within_item_auc"] == 0.5
    assert {card.is_forecast for card in demo_report.bugs} == {False, True}


def test_looking_back_the_forecast_knows_nothing_of_what_happened():
    past = histories(students=20)
    flipped = {
        student: [
            (n, ["t0"] if n >= 8 and not failed else [] if n >= 8 else failed) for n, failed in own
        ]
        for student, own in past.items()
    }
    real, other = (report(course_of(each)) for each in (past, flipped))
    assert real.heading.looking_back
    assert not real.forecasts["passed"].equals(other.forecasts["passed"])
    assert_frame_equal(real.forecasts.drop("passed"), other.forecasts.drop("passed"))
    assert real.students["student", "reasons"].equals(other.students["student", "reasons"])


@pytest.mark.parametrize("earlier_cohort", [False, True])
def test_the_backtest_is_in_the_reports_situation_and_never_sees_its_answers(
    earlier_cohort, monkeypatch
):
    course = classroom(students=40)
    is_current = pl.col("student") >= ("024" if earlier_cohort else "")
    cohorts = course.students.with_columns(cohort=is_current.cast(pl.String))
    course = replace(course.where(~(is_current & IN_LAST_LAB)), students=cohorts)
    model, calls, real_fit, real_forecast = fit(course, "irt"), [], Irt.fit, Irt.forecast

    def spy_on_fit(self, course):
        self.saw = course.steps
        real_fit(self, course)

    def spy_on_forecast(self, course, queries):
        if hasattr(self, "saw") and queries.height > 1:
            calls.append((self.saw, queries))
        return real_forecast(self, course, queries)

    monkeypatch.setattr(Irt, "fit", spy_on_fit)
    monkeypatch.setattr(Irt, "forecast", spy_on_forecast)
    (backtest,) = report(course, model).backtests
    assert backtest.kind == ("seen" if earlier_cohort else "new")
    assert len(calls) > 2
    for saw, queries in calls:
        assert saw.join(queries, on=["student", "problem"]).is_empty()
        assert saw["problem"].is_in(queries["problem"].implode()).any() == earlier_cohort
        assert set(queries["seen"]) <= {4, 8}


def test_a_mix_of_seen_and_new_problems_gets_both_backtests():
    course = classroom(students=30)
    course = course.where(
        ~IN_LAST_LAB | ((pl.col("student") < "012") & (pl.col("problem") == "p8"))
    )
    assert [(b.kind, b.problems) for b in quick(course).backtests] == [("seen", 1), ("new", 3)]


def test_coin_flips_are_too_thin_to_beat_the_item_mean():
    made = quick(classroom(students=30, ability_spread=0).where(~IN_LAST_LAB))
    assert made.backtests[0].verdict == "thin"
    assert "too thin to beat the item mean" in made.html()


def test_having_only_the_hard_problem_left_does_not_put_a_student_first():
    course = verdict_course(
        {"ann": "old+ easy+", "bob": "old+", "cy": "old+"}, dict.fromkeys(["old", "easy", "hard"])
    )
    made = report(course, fixed_model({"old": 0.5, "easy": 0.9, "hard": 0.1}))
    assert made.students["first"].to_list() == pytest.approx([0.5] * 3)
    assert made.forecasts.filter(student="ann")["probability", "passed"].rows() == [
        (None, True),
        (0.1, None),
    ]


def test_the_report_says_what_the_backtest_of_a_given_model_measures():
    course = classroom(students=24)
    own, others = (
        course.of_students(course.students["student"][:12]),
        course.of_students(course.students["student"][12:]),
    )
    unseen = report(own, fit(others, "irt", "solved"))
    assert (unseen.heading.backtested, unseen.heading.ranked_by, unseen.heading.notes) == (
        None,
        "solved",
        (),
    )
    assert unseen.students["solved"].round(9).is_sorted()
    assert "model itself" in unseen.html()
    seen = quick(own)
    assert seen.heading.backtested == "irt"
    assert "fitted on these students" in seen.heading.notes[0]
    assert "not the given <code>dkt" in report(own, replace(fit(own, "irt"), name="dkt")).html()


def test_groups_are_scored_unless_they_are_small():
    course = classroom(students=24)
    group = pl.when(pl.col("student") < "020").then(pl.lit("day")).otherwise(pl.lit("evening"))
    page = quick(replace(course, students=course.students.with_columns(group=group))).html()
    assert "<bdi>day</bdi>" in page
    assert "evening" not in page


def test_the_shareable_report_holds_no_identities_code_or_hidden_tests(demo, demo_report):
    hidden, visible = (demo.tests.filter(hidden=flag) for flag in (True, False))
    public = for_sharing(replace(demo_report, bugs=[], audit=demo_report.audit.clear())).html()
    public += " ".join(
        [*visible["test"], *visible["input"], *visible["expected"], *demo.problems["statement"]]
    )
    secrets = [*demo.students["student"], *demo.students["name"], '<span class="keyword">', "def "]
    secrets += [f">{name}<" for name in hidden["test"] if name not in visible["test"]]
    secrets += [
        text for text in hidden["input"] if '"' not in text and len(text) > 9 and text not in public
    ]
    full, shared = demo_report.html(), for_sharing(demo_report).html()
    assert sum(secret in full for secret in secrets) > 120
    assert [secret for secret in secrets if secret in shared] == []
    assert "Student 1" in shared


BARE = {
    "bare": {f"s{n}": f"a+ b{'+-'[n % 2]} c{'+-'[n % 3 == 0]}" for n in range(14)},
    "one student": {"ann": "a+ b- b+ c-"},
    "nothing but passes": {f"s{n}": "a+ b+ c+" for n in range(12)},
    "one problem": {"ann": "a+", "bob": "a-"},
}


@pytest.mark.parametrize("name", BARE)
def test_the_barest_courses_get_a_report(name):
    made = report(make_course(verdict_course(BARE[name], {"a": None}).submissions))
    assert made.students.height == len(BARE[name])
    assert made.backtests[0].verdict == "thin"
    page = made.html()
    assert ("nothing to forecast from" in page) == (name == "one problem")
    assert 'data-view="bugs"' not in page


def test_a_class_that_has_not_begun_needs_a_model():
    course = classroom(students=12)
    roster = course.where(pl.lit(False))
    with pytest.raises(UserError, match="no submission"):
        report(roster)
    assert "Nothing in the record tells these students apart" in report(roster, fit(course)).html()


def test_the_command_writes_the_page(cli, tmp_path):
    course = classroom(students=12)
    write_course(course, tmp_path)
    fit(course, "irt").save(tmp_path / "model")
    page = tmp_path / "lab1.html"
    done = cli(
        "report",
        tmp_path,
        "--model",
        tmp_path / "model",
        "--assignment",
        "lab1",
        "--share",
        "-o",
        page,
    )
    assert (done.status, done.out) == (0, "")
    assert "Looking back at lab1" in page.read_text(encoding="utf-8")
    assert "end " in cli("report", tmp_path, "-o", tmp_path / "submissions.csv").err
