"""Suggesting tests for a course's problems."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import polars as pl
from pydantic import TypeAdapter

from passcast.course import Course
from passcast.course.ids import known
from passcast.errors import UserError
from passcast.grading import sandbox_problem, with_outcomes
from passcast.grading.cache import digest, open_cache
from passcast.grading.grades import with_ids
from passcast.progress import log, track
from passcast.repairs import read_mistakes
from passcast.simulation import ClassMistakes
from passcast.storage import package_digest
from passcast.suggestions.effort import effort_for
from passcast.suggestions.findings import Findings
from passcast.suggestions.problem import read_problem
from passcast.suggestions.search import InputSearch

SCHEMA = pl.Schema(
    {
        **dict.fromkeys(["problem", "test", "input", "expected"], pl.String()),
        "catches": pl.Int64(),
        **dict.fromkeys(["of", "call", "prints"], pl.String()),
        "new": pl.Int64(),
        "agreement": pl.Float64(),
        **dict.fromkeys(["answer_from", "unlike_tests", "mistakes", "submissions"], pl.String()),
    }
)
COUNT = 5
"""The most tests for one problem, unless the caller says otherwise."""

_FINDINGS = TypeAdapter(Findings)


def suggest_tests(
    course: Course,
    problems: Iterable[str] | None = None,
    *,
    count: int = COUNT,
    programs: int | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """Up to `count` new tests for each problem, the one that catches most first.

    `programs` is the most accepted programs to run for one problem; by default it depends on what
    they cost to run. A problem that cannot have suggestions is left out, and the log says why. The
    log also warns where most accepted programs contradict the solution.

    - `problem`, `test`, `input`, `call`, `expected` and `prints` make a row of the tests table.
    - `catches` counts the accepted submissions that fail the test, and `submissions` names them.
      Where there are no accepted ones, it counts simulated attempts. `of` says which, of how many.
    - `new` is how many of those no test above it catches.
    - `agreement` is the share of the different accepted programs that give the expected answer.
    - `answer_from` is `solution` or `vote`.
    - `unlike_tests` says what the input has that no present test has, such as a negative number.
    - `mistakes` names the simulated mistakes that it catches and the present tests do not.
    """
    chosen = known(course, "problem", problems)
    if count < 1 or (programs is not None and programs < 1):
        raise UserError("The numbers of tests and of programs must be at least 1.")
    if obstacle := sandbox_problem():
        raise UserError(obstacle)
    untried = set(chosen) - set(course.submissions["problem"].unique())
    of_class = ClassMistakes.of_fixes(course) if untried else None
    course = with_outcomes(with_ids(course).where(pl.col("problem").is_in(chosen)))
    rows: list[dict[str, object]] = []
    refusals = []
    for name in track(chosen, "Searching problems"):
        mistakes = of_class if name in untried else None
        try:
            findings = find_tests(course, name, mistakes, count=count, programs=programs, seed=seed)
        except UserError as error:
            refusals.append(str(error))
            continue
        log.info("Problem '%s': %s", name, findings.summary())
        if findings.doubt:
            log.warning("%s", findings.doubt)
        if warning := findings.warning():
            log.warning("%s", warning)
        if findings.crash:
            log.warning("%s", findings.crash.warning())
        rows += _rows(findings)
    if refusals and len(refusals) == len(chosen):
        others = f" Nor can the other {len(refusals) - 1} be searched." if refusals[1:] else ""
        raise UserError(refusals[0] + others)
    for refusal in refusals:
        log.warning("No suggestions: %s", refusal)
    return pl.DataFrame(rows, SCHEMA)


def find_tests(
    course: Course,
    problem: str,
    mistakes: ClassMistakes | None = None,
    *,
    count: int = COUNT,
    programs: int | None = None,
    seed: int = 0,
) -> Findings:
    """The search for one problem, or what it found when it last ran on the same.

    `mistakes` are the class's, for the simulated attempts. Raises a UserError that says why, if the
    problem cannot be searched.
    """
    brief = read_problem(with_ids(course).where(pl.col("problem") == problem), problem)
    effort = effort_for(brief)
    effort = replace(effort, programs=programs or effort.programs)
    packages = ("suggestions", "simulation", "repairs", "syntax")
    sources = [package_digest(f"passcast.{name}") for name in packages]
    key = digest(
        sources,
        brief.key,
        repr((read_mistakes(course.mistakes_file), mistakes, effort)),
        count,
        seed,
    )
    with open_cache() as cache:
        if stored := cache.get([key]):
            return _FINDINGS.validate_json(stored[key])
        findings = InputSearch(brief, mistakes, effort, count, seed).run()
        cache.put({key: _FINDINGS.dump_json(findings).decode()})
    return findings


def _rows(findings: Findings) -> Iterator[dict[str, object]]:
    among = f"{findings.submissions} accepted submissions"
    if not findings.submissions:
        among = f"{findings.simulated} simulated attempts"
    earlier: set[str] = set()
    for suggestion, test in zip(findings.suggestions, findings.tests.to_dicts(), strict=True):
        caught = set(suggestion.submissions if findings.submissions else suggestion.mistakes)
        yield test | {
            "catches": len(caught),
            "of": among,
            "new": len(caught - earlier),
            "agreement": suggestion.agreement and round(suggestion.agreement, 3),
            "answer_from": findings.answer_from,
            "unlike_tests": "; ".join(suggestion.novelties) or None,
            "mistakes": "; ".join(suggestion.headings) or None,
            "submissions": ";".join(suggestion.submissions) or None,
        }
        earlier |= caught
