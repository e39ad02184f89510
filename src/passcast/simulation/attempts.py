"""Running a solution's mutants on its tests, and what follows from their failures."""

from typing import NamedTuple

import polars as pl

from passcast.course import Course
from passcast.course.schema import IS_VISIBLE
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
HANDED_IN_ANYWAY = 0.3
"""Students try an example first, so a mistake that fails it is handed in only this often."""
UNNOTICED = ["format", "stub"]
"""The categories of mistake that trying an example does not prevent."""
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
    try:
        tester = Tester(course.where(pl.lit(False)), problem, language)
        solution = ParsedProgram(code, language)
        mutants = mutants_of(solution, mistakes, most or MOST_ATTEMPTS[language])
        programs = [code, *(mutant.code for mutant in mutants)]
        of_solution, *of_mutants = tester.results(programs, owners=[0] * len(programs))
    except (UserError, RecursionError):  # tests that cannot be run, or code nested too deeply
        return nothing
    if any(result.verdict != "pass" for result in of_solution):
        return nothing

    rows = []
    for mutant, results in zip(mutants, of_mutants, strict=True):
        failed = [result.test for result in results if result.verdict != "pass"]
        compiles = all(result.verdict != "compile_error" for result in results)
        is_forgiven = mutant.category == "format" and not failed
        if compiles and not is_forgiven:
            rows.append({**mutant._asdict(), "failed": failed})
    if not rows:
        return nothing
    return _weighed(
        pl.DataFrame(rows, schema_overrides=SCHEMA), mistakes, _example(course, problem)
    )


def _weighed(attempts: pl.DataFrame, mistakes: ClassMistakes, example: str) -> pl.DataFrame:
    """A mistake is likelier where it has more sites, though not in proportion to them."""
    frequency = pl.lit(pl.Series([mistakes.frequency(key) for key in attempts["key"]]))
    sites = pl.sum("stands_for").over("key")
    is_noticed = pl.col("failed").list.contains(example) & ~pl.col("category").is_in(UNNOTICED)
    handed_in = pl.when(is_noticed).then(HANDED_IN_ANYWAY).otherwise(1)
    weight = frequency * sites.sqrt() / pl.len().over("key") * handed_in
    return (
        attempts.with_columns(weight=weight / weight.sum())
        .select(SCHEMA.names())
        .sort("weight", descending=True, maintain_order=True)
    )


def _example(course: Course, problem: str) -> str:
    """The test that a student is likeliest to try for themselves: the first that is not hidden."""
    tests = course.tests.filter(problem=problem)
    return str(tests.sort(~IS_VISIBLE, maintain_order=True)["test"][0])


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
