import polars as pl
import pytest

from passcast.course import make_course
from passcast.grading import run_programs


@pytest.fixture(scope="session")
def exercise():
    """A course of one problem, from its (input, expected) pairs and its submissions' columns."""

    def make(language, tests, submissions=None, results=None, **problem):
        submissions = pl.DataFrame(submissions or {"score": [0.0]})
        return make_course(
            submissions.with_columns(student=pl.lit("s"), problem=pl.lit("p")),
            results=results and pl.DataFrame(results),
            problems=pl.DataFrame([{"problem": "p", "language": language, **problem}]),
            tests=pl.DataFrame(
                [("p", f"t{number}", *test) for number, test in enumerate(tests)],
                schema=dict.fromkeys(["problem", "test", "input", "expected"], pl.String),
                orient="row",
            ),
        )

    return make


@pytest.fixture(scope="session")
def run(exercise):
    """Grade programs together. One row each, with lists of verdict, actual and message."""

    def run(language, tests, *programs, **problem):
        frame = pl.DataFrame({"problem": "p", "code": programs})
        results = run_programs(exercise(language, tests, **problem), frame)
        return results.group_by("program", maintain_order=True).all().to_dicts()

    return run
