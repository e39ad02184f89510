from dataclasses import replace

import polars as pl
import pytest
from classroom import classroom, course_of, histories
from lessons import fixed_model, verdict_course

import passcast
from passcast import UserError, fit, write_course
from passcast.course import make_course
from passcast.insights import mastery
from passcast.report import report
from passcast.report.mastery import EARLIER_STEPS
from passcast.report.notes import Note
from passcast.report.sharing import for_sharing

pytestmark = pytest.mark.xdist_group("report")

IN_LAST_LAB = pl.col("problem").is_in(["p8", "p9", "p10", "p11"])


def quick(course, **options):
    """A report by `irt`, which fits in no time."""
    return report(course, fit(course, "irt"), **options)


def test_the_demo_opens_with_those_likeliest_to_fall_behind(demo, demo_report):
    heading, students = demo_report.heading, demo_report.students
    assert (heading.assignment, heading.looking_back) == ("lab4", False)
    assert students["student"].equals(passcast.early_warning(demo).students["student"])
    assert students["rank"].is_sorted()
    assert (students["solved"] >= students["first"]).all()
    (backtest,) = demo_report.backtests
    assert (backtest.kind, backtest.conclusion) == ("seen", "better")
    assert backtest.measures["first"].item_mean["within_item_auc"] == 0.5
    assert passcast.make_report is report


def test_a_strong_student_who_has_stopped_comes_before_one_who_fails_first_but_finishes():
    steady = {f"s{n}": [(p, []) for p in range(12)] for n in range(20)}
    slow = [attempt for p in range(12) for attempt in ((p, ["t0"]), (p, []))]
    course = course_of(steady | {"slow": slow, "gone": [(p, []) for p in range(4)]}, problems=16)
    assert quick(course).students["student", "kind"].row(0) == ("gone", "stopped")
    assert quick(course, rank_by="first").students["student"][0] == "slow"


def test_after_the_last_assignment_the_list_looks_ahead_and_knows_all_the_work():
    past = histories(students=20, ability_spread=0.5)
    past["007"] = [(p, []) for p in range(8)]
    made = quick(course_of(past))
    assert (made.heading.looking_back, made.heading.list_looks_ahead) == (True, True)
    assert made.students.filter(student="007")["kind"].item() == "stopped"
    assert not made.history["later"].any()
    page = made.html()
    assert page.index("After lab2") < page.index("What changed") < page.index("offer help first")


def test_beside_a_list_that_looks_ahead_the_two_chances_know_the_last_assignment_too():
    start = [(p, []) for p in range(4)]
    past = histories(students=20, problems=8)
    past["rose"] = start + [(p, []) for p in range(4, 8)]
    past["fell"] = start + [(p, ["t0"]) for p in range(4, 8)]
    made = quick(course_of(past, problems=8))
    chances = dict(made.students["student", "first"].rows())
    assert chances["fell"] < chances["rose"] - 0.1
    last_lab = course_of(past).steps.filter(pl.col("problem") >= "p4")
    assert f"students solved <b>{last_lab['solved'].mean():.0%}</b>" in made.html()


def test_unchecked_forecasts_are_cautioned_against_or_kept_off_the_short_list():
    made = quick(course_of(histories(students=12, problems=4), problems=8))
    reliance = {advice.claim: advice.reliance for advice in made.advice}
    assert reliance["tests"] == reliance["students"] == "unchecked"
    overview = made.html().partition('data-view="students"')[0]
    assert "Passes first time" not in overview
    assert "Not checked yet" in overview.partition("The hardest tests")[2].partition("<table")[0]


def test_whoever_solved_all_that_they_tried_is_not_weak():
    in_the_end = [attempt for p in range(4) for attempt in ((p, ["t0"]), (p, []))]
    past = {f"s{n}": in_the_end for n in range(5)} | {"stuck": [(p, ["t0"]) for p in range(4)]}
    present = quick(course_of(past, problems=4)).mastery.present
    assert (present["mastery"] < 0.5).all()
    assert set(present.filter("weak")["student"]) == {"stuck"}


def test_unittests_long_names_are_shortened_where_that_is_clear():
    course = classroom(students=8)
    names = {"t0": "test_a (lab.A.test_a)", "t1": "test_b (lab.A)", "t2": "test_b (lab.B)"}
    name = pl.col("test").replace(names)
    prints = pl.col("code").str.replace(r"(?s)if .*", "print(x)")  # a mistake that gets a card
    course = replace(
        course,
        submissions=course.submissions.with_columns(prints),
        tests=course.tests.with_columns(name),
        results=course.results.with_columns(name),
    )
    made = quick(course)
    assert "test_a" in made.submissions["failed"].list.first()
    page = made.html()
    assert all(f"<bdi>{label}</bdi>" in page for label in ("test_a", names["t1"], names["t2"]))
    assert f"<bdi>{names['t0']}" not in page
    sheets = "".join(passcast.make_feedback(course).sheets.values())
    assert "<code>test_a</code>" in sheets


def test_a_students_mean_chance_is_the_mean_of_their_own_forecasts():
    course = verdict_course(
        {"ann": "old+ easy+", "bob": "old+", "cy": "old+", "dee": "old+", "eve": "easy+ hard-"},
        dict.fromkeys(["old", "easy", "hard"]),
    )
    model = fixed_model({"old": 0.5, "easy": 0.9, "hard": 0.1})
    made = report(course, model, problems=["easy", "hard"], rank_by="first")
    chances = {student: rest for student, *rest in made.students["student", "first", "left"].rows()}
    assert (chances["ann"], chances["bob"], chances["eve"]) == ([0.1, 1], [0.5, 2], [None, 0])
    assert made.students["rank"].count() == 0, "the hard problem alone must not put ann first"


def test_a_student_without_a_forecast_has_no_rank():
    course = classroom(students=12).where(~IN_LAST_LAB | (pl.col("student") == "003"))
    students = quick(course, rank_by="first").students
    assert students["rank"].to_list() == [*range(1, 12), None]
    assert students["student"][-1] == "003"
    assert students["first"].head(11).round(6).is_sorted()


def test_mastery_is_that_of_the_mastery_command():
    course = classroom(students=12).where(~IN_LAST_LAB)
    model = fit(course, "irt")
    key = ["student", "step", "concept"]
    both = report(course, model).mastery.levels.join(mastery(model, course, history=True), on=key)
    assert both.height == 12 * 8 * 5
    assert both["mastery"].to_list() == pytest.approx(both["mastery_right"].to_list())


def test_a_large_class_has_mastery_over_time_only_at_the_top_of_the_list(monkeypatch):
    monkeypatch.setattr("passcast.report.mastery.PAST_FORECASTS", 3 * 12 * EARLIER_STEPS)
    made = quick(classroom(students=12).where(~IN_LAST_LAB))
    points = dict(made.mastery.levels.group_by("student").agg(pl.n_unique("step")).rows())
    assert [points[student] for student in made.students["student"]] == [8] * 3 + [1] * 9


def test_tests_that_call_raise_or_print_are_shown_as_such():
    course = classroom(students=12).where(~IN_LAST_LAB)
    kinds = pl.DataFrame(
        {
            "test": ["t0", "t1", "t2"],
            "call": ["Stack().pop()", "greet('a')", None],
            "raises": ["IndexError", None, None],
            "prints": [None, "Hello, a", None],
        }
    )
    tests = course.tests.select("problem", "test").join(kinds, on="test")
    made = quick(make_course(**course.tables | {"tests": tests}))
    assert made.items.filter(problem="p8").drop_nulls("test")["given", "wanted"].rows() == [
        ("Stack().pop()", "raises IndexError"),
        ("greet('a')", "prints Hello, a"),
        (None, None),
    ]
    assert '<code class="value">raises IndexError</code>' in made.html()


def test_the_shareable_report_holds_no_identities_or_code(demo, demo_report):
    noted = replace(demo_report, notes=[Note("sim-101 printed 7", is_private=True)])
    secrets = [*demo_report.students["student"], *demo_report.students["name"], "printed 7"]
    secrets += ['<span class="keyword">', "def "]
    full, shared = noted.html(), for_sharing(noted).html()
    assert all(secret in full for secret in secrets)
    assert [secret for secret in secrets if secret in shared] == []
    assert "Student 1" in shared


@pytest.mark.parametrize("assignment", [None, "lab1"])
def test_the_shareable_report_holds_nothing_of_a_hidden_test(assignment):
    course = classroom(students=24)
    is_hidden = pl.col("test") != "t2"  # t1 always agrees with t0, so the audit names both
    name = pl.when(is_hidden).then(pl.format("SECRET {}", "test")).otherwise("test").alias("test")
    values = ["input", "call", "expected", "raises", "prints"]
    secrets = {column: pl.when(is_hidden).then(pl.lit(f"SECRET {column}")) for column in values}
    course = replace(
        course,
        tests=course.tests.with_columns(name, hidden=is_hidden, **secrets),
        results=course.results.with_columns(
            name, actual=pl.lit("SECRET"), message=pl.lit("SECRET")
        ),
    )
    full = quick(course, assignment=assignment)
    assert all(f"SECRET {word}" in full.html() for word in ["t0", "t1", *values])
    assert "SECRET" not in for_sharing(full).html()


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
    assert made.backtests[0].conclusion == "thin"
    page = made.html()
    assert ("nothing to forecast these problems from" in page) == (name == "one problem")
    for needed in ("It needs the code", "result on each test", "column named concepts"):
        assert needed in page


def test_a_class_that_has_not_begun_needs_a_model():
    course = classroom(students=12)
    roster = course.where(pl.lit(False))
    with pytest.raises(UserError, match="no submission"):
        report(roster)
    made = report(roster, fit(course, "irt"))
    assert made.students["rank"].count() == 0
    assert "Nothing in the record tells these students apart" in made.html()


def test_the_command_writes_the_page_and_replaces_only_a_report(cli, tmp_path):
    course = classroom(students=12)
    write_course(course, tmp_path / "course")
    fit(course, "irt").save(tmp_path / "model")
    command = "report", tmp_path / "course", "--model", tmp_path / "model"
    page = tmp_path / "lab1.html"
    for _ in range(2):
        done = cli(*command, "--assignment", "lab1", "--share", "-o", page)
        assert (done.status, done.out) == (0, "")
    assert "Looking back at lab1" in page.read_text(encoding="utf-8")

    page.write_text("<title>My syllabus</title>")
    assert "is not a passcast report" in cli(*command, "-o", page).err
    assert page.read_text() == "<title>My syllabus</title>"
    assert "end " in cli(*command, "-o", tmp_path / "submissions.csv").err
