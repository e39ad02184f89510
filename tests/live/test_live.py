import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from random import Random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from passcast import UserError, fit, read_course, write_course
from passcast.course import make_course
from passcast.demo import demo_course
from passcast.grading import sandbox_problem
from passcast.insights import mastery, recommend
from passcast.live import Conflict, Live, Unknown, snapshot

WHOLE = demo_course(6, earlier=20)
STUDENT = "sim-026"


def post_of(row):
    results = WHOLE.results.filter(submission=row["submission"]).drop("submission")
    fields = ["submission", "student", "problem", "time", "code"]
    return {field: row[field] for field in fields} | {"results": results.to_dicts()}


def bare(submission="new", **fields):
    usual = {"student": STUDENT, "problem": "median", "verdict": "wrong"}
    return {"submission": submission, **usual, **fields}


@pytest.fixture(scope="module")
def model():
    return fit(WHOLE)


@pytest.fixture
def live(model, tmp_path):
    with Live(model, WHOLE, tmp_path / "store") as live:
        yield live


@pytest.mark.parametrize("target", ["first", "solved"])
def test_posts_in_any_order_and_repeated_give_what_predict_gives(target):
    model, random = fit(WHOLE, target=target), Random(0)
    held = WHOLE.submissions.filter(pl.col("student") >= "sim-025").sample(fraction=0.7, seed=0)
    posts = [post_of(row) for row in held.iter_rows(named=True)] * 2
    random.shuffle(posts)
    before = WHOLE.where(~pl.col("submission").is_in(held["submission"].implode()))
    with Live(model, before) as live:
        new = 0
        for post in posts:
            new += live.submit(post)
            if random.random() < 0.2:
                live.forecast(post["student"])
        assert new == held.height
        for student in ("sim-025", STUDENT):
            assert_frame_equal(live.forecast(student), model.predict(WHOLE, [student]))
            named = ["median", "leap-year", "median"]
            assert_frame_equal(
                live.forecast(student, named), model.predict(WHOLE, [student], named)
            )
            assert_frame_equal(live.mastery(student), mastery(model, WHOLE, [student]))
            assert_frame_equal(live.recommend(student), recommend(model, WHOLE, [student]))


def test_a_post_moves_the_next_forecast(live):
    def chance(student):
        return live.forecast(student, ["flatten"])["probability"][0]

    unknown = chance("weak")
    for problem in WHOLE.problems["problem"][:8]:
        live.submit(bare(f"w{problem}", student="weak", problem=problem))
        live.submit(bare(f"s{problem}", student="strong", problem=problem, verdict="pass"))
    assert chance("weak") < unknown < chance("strong")


def test_a_step_in_progress_counts_as_it_stands(live):
    def last_step():
        steps = live.course().steps.filter(student="new")
        return steps.select("step", "passed", "solved", "attempts").row(-1)

    live.submit(bare("a", student="new"))
    assert last_step() == (0, False, False, 1)
    live.submit(bare("b", student="new", verdict="pass"))
    assert last_step() == (0, False, True, 2)


def test_an_id_is_never_given_to_other_contents(live):
    in_course = post_of(WHOLE.submissions.row(3, named=True))
    assert [live.submit(post) for post in (bare(), bare(), in_course)] == [True, False, False]
    later = in_course["time"] + timedelta(seconds=1)
    for changed in (bare(student="other"), bare(code="x"), in_course | {"time": later}):
        with pytest.raises(Conflict, match="other contents"):
            live.submit(changed)
    assert live.course().submissions.height == WHOLE.submissions.height + 1


def outcome_of(course, submission):
    attempt = course.attempts.filter(submission=submission)
    return (
        *attempt.select("verdict", "score").row(0),
        course.results.filter(submission=submission).height,
    )


@pytest.mark.parametrize("in_course", [True, False])
def test_a_rejudge_replaces_the_whole_outcome_in_place(live, model, tmp_path, in_course):
    first = post_of(WHOLE.attempts.filter(~pl.col("passed"), student=STUDENT).row(0, named=True))
    if not in_course:
        first |= {"submission": "new", "score": 0.5}
        live.submit(first)
    key, before = first["submission"], live.course().submissions
    unjudged = live.forecast(STUDENT)
    rejudge = bare(key, problem=first["problem"], verdict="pass")
    assert [live.submit(rejudge), live.submit(rejudge)] == [True, False]
    with Live(model, WHOLE, tmp_path / "store") as restarted:
        for state in (live, restarted):
            course = state.course()
            assert outcome_of(course, key) == ("pass", None, 0)
            assert course.submissions.drop("verdict", "score").equals(
                before.drop("verdict", "score")
            )
            assert_frame_equal(state.forecast(STUDENT), model.predict(course, [STUDENT]))
        assert not live.forecast(STUDENT).equals(unjudged)
        assert restarted.submit(first)
    assert_frame_equal(live.forecast(STUDENT), unjudged)


@pytest.mark.parametrize(
    ("marks", "test_verdict", "passed"),
    [
        ({"score": 0.0}, "pass", False),
        ({"verdict": "timeout"}, "pass", False),
        ({"score": 1}, "wrong", True),
    ],
)
def test_the_judges_marks_decide_whatever_the_results_look_like(live, marks, test_verdict, passed):
    post = bare(verdict=None, results=[{"test": "a", "verdict": test_verdict}]) | marks
    assert [live.submit(post), live.submit(post)] == [True, False]
    assert live.course().attempts.filter(submission="new")["passed"].item() == passed


def test_posted_tests_are_the_courses_own_and_a_crash_fails_them_all(live):
    live.add_problem({"problem": "unit", "tests": [{"test": "test_a"}, {"test": "test_b"}]})
    for name, test in (("long", "test_a (m.T.test_a)"), ("crash", "m (unittest._FailedTest)")):
        results = [{"test": test, "verdict": "wrong"}]
        live.submit(bare(name, problem="unit", verdict=None, results=results))
    assert live.course().results.tail(3)["submission", "test", "verdict"].rows() == [
        ("long", "test_a", "wrong"),
        ("crash", "test_a", "error"),
        ("crash", "test_b", "error"),
    ]


def test_an_unknown_rule_of_comparison_is_refused_when_posted(live):
    with pytest.raises(UserError, match="unknown word 'roughly'"):
        live.add_problem({"problem": "median", "comparison": "roughly"})


def edited(course, table, where, **values):
    changes = {
        name: pl.when(**where).then(pl.lit(value)).otherwise(name) for name, value in values.items()
    }
    return replace(course, **{table: course.tables[table].with_columns(**changes)})


def test_an_old_post_does_not_undo_a_later_edit_of_the_course(live, tmp_path):
    shown, deleted = WHOLE.tests.filter(problem="median")["test"][:2]
    tests = [{"test": name, "hidden": False, "input": "[9]"} for name in (shown, deleted)]
    live.add_problem({"problem": "median", "title": "Posted", "difficulty": 7, "tests": tests})
    failed = WHOLE.attempts.filter(~pl.col("passed")).row(0, named=True)
    key = failed["submission"]
    live.submit(bare(key, student=failed["student"], problem=failed["problem"], verdict="pass"))

    course = edited(WHOLE, "tests", {"problem": "median", "test": shown}, hidden=True)
    course = edited(course, "problems", {"problem": "median"}, title="Edited")
    course = edited(course, "results", {"submission": key}, verdict="timeout")
    course = replace(
        course,
        tests=course.tests.filter(pl.col("test") != deleted),
        results=course.results.filter(pl.col("test") != deleted),
    )
    after = snapshot(course, tmp_path / "store")
    assert after.problems.filter(problem="median")["title", "difficulty"].row(0) == ("Edited", 7)
    assert after.tests.filter(problem="median", test=shown)["hidden", "input"].row(0) == (
        True,
        "[9]",
    )
    assert deleted not in after.tests["test"]
    assert outcome_of(after, key)[0] == "timeout"


def test_an_edit_of_a_snapshot_stands_and_later_posts_still_count(live, tmp_path):
    test = WHOLE.tests.filter("hidden", problem="median")["test"][0]
    live.add_problem(
        {"problem": "median", "title": "A", "tests": [{"test": test, "hidden": False}]}
    )
    write_course(snapshot(WHOLE, tmp_path / "store"), tmp_path / "latest")
    live.add_problem({"problem": "median", "title": "B"})
    where = {"problem": "median", "test": test}
    course = edited(read_course(tmp_path / "latest"), "tests", where, hidden=True)
    after = snapshot(course, tmp_path / "store")
    assert after.tests.filter(**where)["hidden"].item()
    assert after.problems.filter(problem="median")["title"].item() == "B"
    assert not snapshot(WHOLE, tmp_path / "store").tests.filter(**where)["hidden"].item()


def test_ids_and_fields_are_read_as_in_a_course(live, model, tmp_path):
    tests = [{"test": "t", "hidden": "Yes"}]
    live.add_problem(
        {"problem": "MEDIAN", "difficulty": "Easy", "concepts": ["a", "b"], "tests": tests}
    )
    live.submit(bare(student="SIM-026", problem="Median", verdict="AC", score="100%", team="t1"))
    with Live(model, WHOLE, tmp_path / "store") as other:
        live.submit(bare("a", student="newcomer"))
        other.submit(bare("b", student="Newcomer"))
    course = live.course()
    assert course.submissions["student", "problem", "verdict", "score", "team"].rows()[-3:] == [
        (STUDENT, "median", "pass", 1, "t1"),
        *[("newcomer", "median", "wrong", None, None)] * 2,
    ]
    assert course.problems.height == WHOLE.problems.height
    assert course.problems.filter(problem="median")["difficulty", "concepts"].row(0) == (1, "a;b")
    assert course.tests.filter(problem="median", test="t")["hidden"].item()
    assert_frame_equal(live.forecast("Sim-026", [" FLATTEN "]), live.forecast(STUDENT, ["flatten"]))


def test_threads_that_race_record_each_submission_once(live):
    def post_and_ask(number):
        new = live.submit(bare(f"race{number // 4}"))
        live.forecast(STUDENT, ["flatten"])
        return new

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(post_and_ask, range(40))) == 10
    assert_frame_equal(live.forecast(STUDENT), live.model.predict(live.course(), [STUDENT]))


def test_a_problem_is_listed_by_a_post_or_a_mention_and_keeps_what_is_left_out(live):
    with pytest.raises(Unknown, match="no problem 'fresh'"):
        live.forecast(STUDENT, ["fresh"])
    live.submit(bare(problem="fresh", results=[{"test": "a", "verdict": "wrong"}]))
    live.add_problem({"problem": "fresh", "title": "Old", "concepts": "loops"})
    live.add_problem({"problem": "fresh", "title": "New", "tests": [{"test": "b", "hidden": True}]})
    course = live.course()
    assert course.problems.select("problem", "title", "concepts").row(-1) == (
        "fresh",
        "New",
        "loops",
    )
    assert course.tests.filter(problem="fresh")["hidden"].to_list() == [None, True]
    assert_frame_equal(live.forecast("sim-025"), live.model.predict(course, ["sim-025"]))


def test_a_second_user_of_the_store_sees_the_same(live, model, tmp_path):
    with Live(model, WHOLE, tmp_path / "store") as other:
        other.forecast(STUDENT)
        live.submit(bare(problem="fresh"))
        assert not other.submit(bare(problem="fresh"))
        assert_frame_equal(other.forecast(STUDENT), live.forecast(STUDENT))


def test_a_snapshot_reads_back_and_adds_nothing_twice(live, model, tmp_path):
    live.submit(bare(student="007", code="=1", language="Python", score=0.25))
    write_course(snapshot(WHOLE, tmp_path / "store"), tmp_path / "course")
    exported = read_course(tmp_path / "course")
    assert_frame_equal(model.predict(exported, ["007"]), live.forecast("007"))
    with Live(model, exported, tmp_path / "store") as restarted:
        assert restarted.course().submissions.height == WHOLE.submissions.height + 1
        assert restarted.course().students["student"][-1] == "007"


@pytest.mark.parametrize(("typed", "read"), [(42, "42"), (" Zoe\u0308\xa0B ", "Zo\xeb B")])
def test_an_id_is_spelt_as_in_a_course_that_was_read(live, tmp_path, typed, read):
    live.submit(bare(student=typed))
    write_course(live.course(), tmp_path / "course")
    expected = live.model.predict(read_course(tmp_path / "course"), [read], ["flatten"])
    assert_frame_equal(live.forecast(typed, ["flatten"]), expected)


def test_a_judge_can_begin_with_problems_alone(model):
    catalogue = WHOLE.of_students([])
    with Live(model, catalogue) as live:
        assert live.submit(bare())
        assert_frame_equal(live.forecast(STUDENT), model.predict(live.course()))


def test_a_course_without_ids_or_times_comes_before_the_posts(tmp_path):
    course = make_course(WHOLE.attempts.select("student", "problem", "verdict"))
    with Live(fit(course, "irt"), course) as live:
        live.submit(bare(time="2001-01-01T00:00:00Z"))
        write_course(live.course(), tmp_path / "course")
    steps = read_course(tmp_path / "course").steps.filter(student=STUDENT)
    assert steps["problem"][-1] == "median"


def test_hints_leave_out_tests_that_are_hidden_or_become_so(live):
    failing = WHOLE.attempts.filter(~pl.col("passed"), problem="is-prime")["submission"]
    hints = {key: live.hint(key, steps=1) for key in failing}
    hidden = set(WHOLE.tests.filter("hidden", problem="is-prime")["test"])
    assert any(hint.hidden_tests for hint in hints.values())
    assert not hidden & {test["test"] for hint in hints.values() for test in hint.tests}
    key, shown = next((key, hint.tests) for key, hint in hints.items() if hint.tests)
    tests = [{"test": test["test"], "hidden": True} for test in shown]
    live.add_problem({"problem": "is-prime", "tests": tests})
    assert live.hint(key).tests == []


@pytest.mark.skipif(bool(sandbox_problem()), reason="needs a sandbox")
def test_a_post_with_only_a_verdict_gets_a_failing_test_from_a_run(live):
    live.submit(bare(code="def median(numbers):\n    return -731\n"))
    found = live.hint("new", steps=1)
    assert found.tests
    assert {test["actual"] for test in found.tests} == {"-731"}


def test_a_bad_post_names_its_field(live):
    with pytest.raises(UserError, match=r"^results\.0\.verdict: "):
        live.submit(bare(results=[{"test": "a", "verdict": "fine"}]))


def test_the_store_of_another_course_is_refused(live, model, tmp_path):
    live.submit(bare("taken"))
    other = make_course(pl.DataFrame([bare("taken", student="someone else")]))
    with pytest.raises(UserError, match="'taken' to different submissions"):
        Live(model, other, tmp_path / "store")


@pytest.mark.parametrize(
    ("change", "message"),
    [("user_version = 3", "store format 3; upgrade"), ("application_id = 1", "another program's")],
)
def test_a_database_of_another_kind_is_refused(live, model, tmp_path, change, message):
    with closing(sqlite3.connect(tmp_path / "store")) as db:
        db.execute(f"PRAGMA {change}")
    with pytest.raises(UserError, match=message):
        Live(model, WHOLE, tmp_path / "store")


def test_a_file_that_is_no_database_is_left_alone(model, tmp_path):
    (tmp_path / "notes").write_text("my notes\n" * 100)
    with pytest.raises(UserError, match="cannot be used as a store"):
        Live(model, WHOLE, tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "my notes\n" * 100


@pytest.mark.parametrize(("large", "offered"), [(100, {"b", "c"}), (10, {"b"})])
def test_an_assignment_that_the_class_begins_is_recommended_at_once_unless_the_course_is_large(
    model, monkeypatch, large, offered
):
    monkeypatch.setattr("passcast.live.classroom.LARGE", large)
    students = [f"u{number}" for number in range(12)]
    course = make_course(
        pl.DataFrame({"student": students, "problem": "a", "verdict": "pass"}),
        problems=pl.DataFrame({"problem": list("abc"), "assignment": ["one", "one", "two"]}),
    )
    with Live(model, course) as live:
        assert set(live.recommend("u0")["problem"]) == {"b"}
        for student in students[1:]:
            live.submit(bare(student, student=student, problem="c"))
        assert set(live.recommend("u0")["problem"]) == offered
