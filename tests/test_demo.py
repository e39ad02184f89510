import polars as pl
import pytest
from classroom import classroom
from polars.testing import assert_frame_equal

from passcast import read_course, write_course
from passcast.concepts import built_in_graph
from passcast.course import read_table
from passcast.demo import demo_course
from passcast.demo.course import FAILURES
from passcast.demo.exercises import all_drafts, exercises
from passcast.demo.record import find_failures
from passcast.grading import run_programs, sandbox_problem

needs_sandbox = pytest.mark.skipif(bool(sandbox_problem()), reason="there is no sandbox")
# The wording of an error depends on the version of Python; its kind does not.
OUTCOME = ["test", "verdict", "actual", pl.col("message").str.extract(r"(\w+Error)")]


@needs_sandbox
def test_the_shipped_results_are_what_the_programs_really_do():
    shipped, fresh = read_table(FAILURES), find_failures()
    assert_frame_equal(shipped.select("program", *OUTCOME), fresh.select("program", *OUTCOME))


@needs_sandbox
def test_a_students_style_does_not_change_the_results():
    course = demo_course(6)
    endless = course.results.filter(verdict="timeout")["submission"].implode()
    course = course.where(~pl.col("submission").is_in(endless))
    fresh = run_programs(course, course.submissions.select("problem", "code"))
    assert_frame_equal(fresh.select(OUTCOME), course.results.select(OUTCOME))


def test_exactly_the_programs_with_a_bug_fail():
    assert set(read_table(FAILURES)["program"]) == {d.name for d in all_drafts() if d.bugs}


def test_each_bug_is_one_edit_in_one_place():
    for exercise in exercises().values():
        for program in exercise.programs.values():
            assert {program.code.count(right) for right, _ in program.bugs.values()} == {1}


def test_every_concept_is_in_the_graph():
    assert all(map(built_in_graph().node, demo_course(1).concepts["concept"]))


def test_only_the_earlier_cohort_has_begun_the_last_lab():
    course = demo_course(5, earlier=7)
    work = course.submissions.join(course.students, on="student").join(
        course.problems, on="problem"
    )
    reached = work.group_by("cohort").agg(pl.col("student").n_unique(), pl.col("assignment").max())
    assert sorted(reached.rows()) == [
        ("simulated-last-term", 7, "lab4"),
        ("simulated-this-term", 5, "lab3"),
    ]


def test_the_seed_fixes_the_course():
    first, again, other = (demo_course(4, seed=seed).fingerprint for seed in (1, 1, 2))
    assert first == again != other


def test_the_command_writes_a_course_and_a_report_and_may_run_again(cli, tmp_path):
    for students in (2, 8):
        run = cli("demo", "-o", tmp_path, "--students", students)
        assert str(tmp_path / "report.html") in run.out
    assert read_course(tmp_path / "course").fingerprint == demo_course(8).fingerprint
    assert "simulated" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_command_does_not_overwrite_a_real_course(cli, tmp_path):
    real = classroom(students=3)
    write_course(real, tmp_path / "course")
    assert "not the demo's" in cli("demo", "-o", tmp_path).err
    assert read_course(tmp_path / "course").students.height == 3
