from datetime import datetime

import polars as pl
import pytest
from classroom import classroom

from passcast.course import make_course


def log(problems, verdicts):
    spelled = [{"+": "pass", "-": "wrong"}[mark] for mark in verdicts]
    return pl.DataFrame({"student": "a", "problem": list(problems), "verdict": spelled})


def test_consecutive_submissions_to_one_problem_make_a_step():
    steps = make_course(log("xxxyyx", "-+--" + "-+")).steps
    assert steps.select("step", "problem", "attempts", "passed", "solved", "revisit").rows() == [
        (0, "x", 3, False, True, False),
        (1, "y", 2, False, False, False),
        (2, "x", 1, True, True, True),
    ]


def test_first_leaves_out_revisits_and_solved_keeps_them():
    course = make_course(log("xxyx", "-+-+"))
    assert course.outcomes("first")["step", "passed"].rows() == [(0, False), (1, False)]
    assert course.outcomes("solved")["passed"].to_list() == [True, False, True]


def test_time_orders_a_history_and_equal_times_keep_their_row_order():
    days = [datetime(2026, 1, day) for day in (3, 1, 1)]
    course = make_course(log("xzy", "+++").with_columns(time=pl.Series(days)))
    assert course.steps["problem"].to_list() == ["z", "y", "x"]


def test_interleaved_students_have_steps_of_their_own():
    rows = log("xxxx", "--++").with_columns(student=pl.Series(["b", "a", "b", "a"]))
    assert make_course(rows).steps["student", "step", "attempts"].rows() == [
        ("a", 0, 2),
        ("b", 0, 2),
    ]


def test_results_outrank_the_verdict_which_outranks_the_score():
    submissions = pl.DataFrame(
        {
            "student": "a",
            "problem": list("vwxyz"),
            "submission": list("12345"),
            "verdict": ["pass", "wrong", None, None, None],
            "score": [1.0, 1.0, 1.0, 0.75, None],
            "code": "pass",
        }
    )
    results = pl.DataFrame({"submission": "1", "test": ["t", "u"], "verdict": ["pass", "timeout"]})
    assert make_course(submissions, results).attempts["verdict", "passed", "credit"].rows() == [
        ("timeout", False, 0.5),
        ("wrong", False, 1.0),
        ("pass", True, 1.0),
        ("wrong", False, 0.75),
    ]


def test_the_assignment_horizon_stops_where_the_student_began_the_assignment():
    problems = pl.DataFrame({"problem": list("abcde"), "assignment": ["1", "1", "2", "2", None]})
    course = make_course(log("acbed", "+++++"), problems=problems)
    assert course.outcomes("first", "assignment")["seen"].to_list() == [0, 1, 0, 3, 1]


@pytest.mark.parametrize("seed", range(3))
def test_steps_cover_the_attempts_exactly(seed):
    course = classroom(8, seed=seed)
    for step in course.steps.iter_rows(named=True):
        attempts = course.attempts.slice(step["start"], step["attempts"])
        assert attempts["student", "step"].unique().rows() == [(step["student"], step["step"])]
        assert attempts["passed"].any() == step["solved"]
    assert course.steps["attempts"].sum() == course.submissions.height
