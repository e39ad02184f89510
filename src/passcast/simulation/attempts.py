"""Running a solution's mutants on its tests, and what follows from their failures."""

from typing import NamedTuple

import polars as pl

from passcast.course import Course
from passcast.errors import UserError
from passcast.grading import Tester, sandbox_problem
from passcast.repairs.program import ParsedProgram
from passcast.simulation.frequencies import ClassMistakes
from passcast.simulation.mutants import mutants_of
from passcast.syntax import Language, with_languages

MOST_ATTEMPTS: dict[Language, int] = {"python": 150, "java": 120, "c": 40, "cpp": 16}
"""For one problem. Each is a few seconds' work."""
LONGEST_SOLUTION = 50_000
"""In characters."""
SCHEMA = pl.Schema(
    {
        **dict.fromkeys(["key", "heading", "kind", "category"], pl.String()),
        "weight": pl.Float64(),
        "code": pl.String(),
        "line": pl.Int64(),
        "failed": pl.List(pl.String),
    }
)


class Fragility(NamedTuple):
    """How easily a solution breaks."""

    caught: float
    """The chance that a simulated attempt fails some test."""
    severity: float
    """The mean share of the tests that such an attempt fails."""


def simulated_attempts(
    course: Course,
    problem: str,
    bugs: pl.DataFrame | ClassMistakes | None = None,
    *,
    most: int | None = None,
) -> pl.DataFrame:
    """The problem's solution with one likely mistake each, and the tests that each one fails.

    Returns key, heading, kind and category (as in a `Bug`), weight (the chance of this attempt;
    they sum to 1), code, line and failed (empty where no test catches it), the likeliest first.
    `bugs` is a table from `passcast.repair`, which says what this class tends to get wrong.

    No submission of the course is used. There are no rows without a sandbox, tests that can be
    run, and a solution that passes them.
    """
    nothing = pl.DataFrame(schema=SCHEMA)
    solutions = course.problems.filter(problem=problem).select("problem", code="solution")
    solutions = with_languages(solutions.drop_nulls(), course).drop_nulls()
    if solutions.is_empty() or sandbox_problem():
        return nothing
    code, language = solutions.select("code", "language").row(0)
    if len(code) > LONGEST_SOLUTION:
        return nothing
    mistakes = ClassMistakes.of(bugs) if isinstance(bugs, pl.DataFrame) else bugs or ClassMistakes()
    mutants = mutants_of(ParsedProgram(code, language), mistakes, most or MOST_ATTEMPTS[language])
    programs = [code, *(mutant.code for mutant in mutants)]
    try:
        tester = Tester(course.where(pl.lit(False)), problem, language)
        of_solution, *of_mutants = tester.results(programs, owners=[0] * len(programs))
    except UserError:
        return nothing
    if any(result.verdict != "pass" for result in of_solution):
        return nothing

    rows = []
    for mutant, results in zip(mutants, of_mutants, strict=True):
        failed = [result.test for result in results if result.verdict != "pass"]
        compiles = all(result.verdict != "compile_error" for result in results)
        is_forgiven = mutant.category == "format" and not failed
        if compiles and not is_forgiven:
            rows.append(
                mutant._asdict() | {"weight": mistakes.frequency(mutant.key), "failed": failed}
            )
    weight = pl.col("weight") / pl.len().over("key")
    return (
        pl.DataFrame(rows, SCHEMA)
        .with_columns(weight / weight.sum())
        .sort("weight", descending=True, maintain_order=True)
    )


def failure_rates(attempts: pl.DataFrame) -> dict[str, float]:
    """For each test that some attempt fails: the chance that a failing attempt fails it."""
    failing = attempts.filter(pl.col("failed").list.len() > 0)
    shares = failing.select("failed", pl.col("weight") / pl.sum("weight")).explode("failed")
    return dict(shares.group_by("failed", maintain_order=True).sum().rows())


def fragility(attempts: pl.DataFrame, tests: int) -> Fragility | None:
    """The summary of the attempts at a problem with so many tests. None if no attempt fails."""
    rates = failure_rates(attempts)
    if not rates:
        return None
    caught = attempts.filter(pl.col("failed").list.len() > 0)["weight"].sum()
    return Fragility(float(caught), sum(rates.values()) / tests)
