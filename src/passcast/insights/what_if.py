"""What a test that is not in the course yet would have caught."""

from dataclasses import replace

import polars as pl

from passcast.course import Course
from passcast.course.ids import known
from passcast.errors import UserError
from passcast.grading import run_programs, with_outcomes
from passcast.insights.past_work import programs


def try_test(
    course: Course,
    problem: str,
    test_input: str,
    expected: str | None = None,
    *,
    is_call: bool = False,
) -> pl.DataFrame:
    """Run a new test on every past program of a problem, in the sandbox.

    With `is_call`, the input is a whole expression, such as `Stack().pop()`. `expected` defaults
    to what the problem's solution gives. The columns are submission, student, accepted, caught
    (accepted, yet it fails this test), verdict, expected, actual and message.
    """
    (problem,) = known(course, "problem", problem)
    own = with_outcomes(course.where(pl.col("problem") == problem))
    past = programs(own, problem).drop_nulls("code")
    test = {"problem": problem, "test": "new", "call" if is_call else "input": test_input}
    if expected is None:
        expected = _answer(course, test)
    results = _run(course, past, test | {"expected": expected})
    if results.is_empty():
        raise UserError(f"Problem '{problem}' has no past program in a language that can be run.")
    ran = past.select("submission", "student", accepted="passed")[results["program"]]
    return ran.hstack(results.select("verdict", "actual", "message")).select(
        *ran.columns,
        (pl.col("accepted") & (pl.col("verdict") != "pass")).alias("caught"),
        "verdict",
        pl.lit(expected).alias("expected"),
        "actual",
        "message",
    )


def _answer(course: Course, test: dict[str, str]) -> str:
    problem = test["problem"]
    solution = course.problems.filter(problem=problem).select("problem", code="solution")
    guess = "0"  # a failure reports the actual value, and a pass confirms the guess
    run = _run(course, solution, test | {"expected": guess})
    if run.is_empty():
        raise UserError(f"Problem '{problem}' has no solution to run; give the expected value.")
    verdict, actual, message = run.select("verdict", "actual", "message").row(0)
    if verdict not in ("pass", "wrong"):
        raise UserError(f"The solution of '{problem}' fails on this input: {message or verdict}")
    return guess if verdict == "pass" else str(actual)


def _run(course: Course, rows: pl.DataFrame, test: dict[str, str]) -> pl.DataFrame:
    """The programs' results on this test alone."""
    tests = pl.concat([course.tests.clear(), pl.DataFrame([test])], how="diagonal")
    problems = course.problems.with_columns(test_files=pl.lit(None, pl.String))
    return run_programs(replace(course, problems=problems, tests=tests), rows)
