"""Whether a draft's solution passes its tests, and what to do if it cannot even be run."""

from dataclasses import dataclass, field

import polars as pl

from passcast.course import Course
from passcast.errors import UserError
from passcast.grading import Tester, sandbox_problem
from passcast.grading.suite_lookup import suites_of
from passcast.report.problems import with_test_values
from passcast.suggestions import with_example_tests
from passcast.syntax import Language, solution_of

_RESULT = dict.fromkeys(["test", "verdict", "actual", "message"], pl.String)


@dataclass(frozen=True)
class SolutionRun:
    course: Course
    """With the statement's examples as the draft's tests, if it has no others."""
    language: Language | None
    obstacle: str | None = None
    """Why no attempt can be simulated, with the remedy."""
    failures: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The solution's result on each test that it fails; see `with_test_values`."""
    examples: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The rows of `tests` that were made from the statement's examples."""


def run_solution(course: Course, problem: str) -> SolutionRun:
    code, language = solution_of(course, problem)
    entry = course.problems.filter(problem=problem)["entry"].item()
    if not code or not code.strip():
        return SolutionRun(
            course,
            language,
            "The draft has no solution, and mistakes are simulated by changing one. Add it as a "
            "file such as solution.py, or in the column solution of the course's problems.",
        )
    if not language:
        return SolutionRun(course, None, "passcast runs only Python, Java, C and C++.")
    if obstacle := sandbox_problem():
        return SolutionRun(course, language, obstacle)
    try:
        return _run(course, problem, code, language, has_entry=bool(entry))
    except UserError as error:
        return SolutionRun(course, language, str(error))


def _run(
    course: Course, problem: str, code: str, language: Language, has_entry: bool
) -> SolutionRun:
    examples = course.tests.clear()
    if not suites_of(course, problem, language):
        extended = with_example_tests(course, problem, code, language)
        course, examples = extended, extended.tests.slice(course.tests.height)
        if examples.is_empty():
            raise UserError(
                f"The draft has no test that can be run on its solution, which is in {language}. "
                "Add one or two, which show what an input looks like, and passcast suggests more."
            )
    [results] = Tester(course, problem, language).results([code])
    failed = [result for result in results if result.verdict != "pass"]
    if not failed:
        return SolutionRun(course, language, examples=examples)

    rows = pl.DataFrame([result._asdict() for result in failed], _RESULT)
    failures = with_test_values(rows.with_columns(problem=pl.lit(problem)), course)
    which = f"{len(failed)} of the draft's {len(results)} tests"
    obstacle = (
        f"The solution fails {which if results[1:] else 'its only test'}. "
        "Correct whichever is wrong, and check again."
    )
    actual, wanted, message = failures.select("actual", "wanted", "message").row(0)
    if (has_entry or failures["call"][0]) and actual in (f"'{wanted}'", f'"{wanted}"'):
        obstacle += f" An expected text needs its quotes, as in {actual}."
    elif failed[0].verdict == "wrong" and "prompts" in (message or ""):
        obstacle += ' To leave prompts out, write comparison = "ignore-prompts" in problem.toml.'
    is_silent = all(result.verdict == "wrong" and not result.actual for result in results)
    if is_silent and not has_entry and not failures["call"].count():
        obstacle += ' It prints nothing. If it is a function, write entry = "NAME" in problem.toml.'
    return SolutionRun(course, language, obstacle, failures)
