"""Running a solution's mutants on its tests, and weighing them."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from math import sqrt

import polars as pl

from passcast.course import Course
from passcast.course.schema import IS_VISIBLE
from passcast.errors import UserError
from passcast.grading import Result, Tester, sandbox_problem
from passcast.repairs import Mistake, read_mistakes
from passcast.repairs.program import ParsedProgram
from passcast.simulation.frequencies import ClassMistakes
from passcast.simulation.mutants import Mutant, mutants_of
from passcast.syntax import Language, with_languages

MOST_ATTEMPTS: dict[Language, int] = {"python": 150, "java": 120, "c": 80, "cpp": 16}
"""For one problem. Each is a few seconds' work."""
MOST_WITH_TEST_FILES = 40
"""A test framework is slow to start."""
FIRST_ROUND = 8
"""How many programs are run first. Each later round is as large as all before it."""
ENOUGH_SECONDS = 3.0
"""No round begins once the tests have taken so much CPU time, as slow ones and endless loops do."""
LONGEST_SOLUTION = 20_000
"""In characters."""
HANDED_IN_ANYWAY = 0.3
"""Students try an example first, so a mistake that fails it is handed in only this often."""
UNNOTICED = ("format", "stub")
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

Run = tuple[Mutant, list[Result]]


def simulated_attempts(
    course: Course,
    problem: str,
    bugs: pl.DataFrame | ClassMistakes | None = None,
) -> pl.DataFrame:
    """The problem's solution with one likely mistake each, and the tests that each one fails.

    Returns key, heading, kind and category (as in a `Bug`), weight (the chance of this attempt;
    they sum to 1), code, line and failed (empty where no test catches it), the likeliest first.
    `bugs` is a table from `passcast.repair`, which says what this class tends to get wrong.

    No submission of the course is used. There are no rows without a sandbox, tests that can be
    run, and a solution that passes them.
    """
    mistakes = ClassMistakes.of(bugs) if isinstance(bugs, pl.DataFrame) else bugs or ClassMistakes()
    entries = read_mistakes(course.mistakes_file)
    try:
        runs = _runs(course.where(pl.lit(False)), problem, entries, mistakes)
    except (UserError, RecursionError):  # tests that cannot be run, or code nested too deeply
        runs = []
    if not runs:
        return pl.DataFrame(schema=SCHEMA)
    return _weighed(runs, mistakes, _example(course, problem))


def _runs(
    course: Course, problem: str, entries: Sequence[Mistake], mistakes: ClassMistakes
) -> list[Run]:
    rows = course.problems.filter(problem=problem).select("problem", "test_files", code="solution")
    rows = with_languages(rows, course).drop_nulls(["code", "language"])
    if rows.is_empty() or sandbox_problem():
        return []
    code, language, test_files = rows.select("code", "language", "test_files").row(0)
    if len(code) > LONGEST_SOLUTION:
        return []
    tester = Tester(course, problem, language)
    if tester.first_failures([code])[0]:
        return []

    most = MOST_ATTEMPTS[language]
    most = min(most, MOST_WITH_TEST_FILES) if test_files else most
    waiting = islice(mutants_of(ParsedProgram(code, language), entries, mistakes), most)
    runs: list[Run] = []
    while mutants := list(islice(waiting, max(len(runs), FIRST_ROUND))):
        results = tester.results([mutant.code for mutant in mutants], owners=[0] * len(mutants))
        runs += zip(mutants, results, strict=True)
        if sum(result.seconds for _, own in runs for result in own) > ENOUGH_SECONDS:
            break
    return runs


def _weighed(runs: list[Run], mistakes: ClassMistakes, example: str) -> pl.DataFrame:
    """A mistake is likelier where it has more sites that compile, though not in proportion."""
    compiling = [run for run in runs if all(r.verdict != "compile_error" for r in run[1])]
    tried, compiled = (Counter(mutant.key for mutant, _ in each) for each in (runs, compiling))
    rows = []
    for mutant, results in compiling:
        failed = [result.test for result in results if result.verdict != "pass"]
        if mutant.category == "format" and not failed:
            continue  # the comparison forgives it
        sites = mutant.sites * compiled[mutant.key] / tried[mutant.key]
        weight = mistakes.frequency(mutant.key) * sqrt(sites) / compiled[mutant.key]
        if example in failed and mutant.category not in UNNOTICED:
            weight *= HANDED_IN_ANYWAY
        rows.append({**mutant._asdict(), "weight": weight, "failed": failed})
    return (
        pl.DataFrame(rows, SCHEMA)
        .with_columns(pl.col("weight") / pl.sum("weight"))
        .sort("weight", descending=True, maintain_order=True)
    )


def _example(course: Course, problem: str) -> str:
    """The test that a student is likeliest to try for themselves: the first that is not hidden."""
    tests = course.tests.filter(problem=problem)
    return str(tests.sort(~IS_VISIBLE, maintain_order=True)["test"][0])
