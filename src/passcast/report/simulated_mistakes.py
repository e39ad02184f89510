"""The mistakes to expect on a problem that nobody has tried, from its simulated attempts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from passcast.course import Course
from passcast.course.test_names import with_labels
from passcast.insights.bugs import diff_of, simplest_first
from passcast.repairs import UNNAMED
from passcast.report.backtest import takers
from passcast.report.bug_cards import Bugs
from passcast.simulation import ClassMistakes, simulated_attempts
from passcast.situation import Situation
from passcast.suggestions import Findings
from passcast.syntax import solution_of

FEW_TAKERS = 10
MOST_PROBLEMS = 12
"""In one report. Each takes a second or two."""
LIKELIEST = 5
"""Beside so many mistakes, every one that no test catches is shown."""
VAGUE_WEIGHT = 0.5
"""A heading such as "a condition is wrong" covers many different slips, and so ranks lower."""


@dataclass(frozen=True)
class SimulatedMistake:
    """One mistake, with a simulated attempt as its example."""

    key: str
    heading: str
    kind: str
    """The heading without anything of the solution."""
    outcome: Literal["caught", "uncaught", "unsure"] | None
    """The example fails a test, passes them all although it is wrong, or passes them all and could
    not be tried on other inputs. None in the copy for sharing."""
    failed: pl.DataFrame
    """test, label and hidden, for each test that the example fails, the simplest first."""
    new_test: str | None
    """The suggested test that catches an uncaught example."""
    diff: str | None
    """From the solution to the example."""
    language: str | None


def untried_problems(situation: Situation) -> dict[str, ClassMistakes]:
    """The report's problems that have a solution and few takers, each with the class's mistakes."""
    course = situation.course
    counts = takers(course, situation.problems)
    with_solution = course.problems.drop_nulls("solution")["problem"]
    untried = [it for it in situation.problems if it in with_solution and counts[it] < FEW_TAKERS]
    return dict.fromkeys(untried[:MOST_PROBLEMS], ClassMistakes.of_fixes(course)) if untried else {}


def of_untried_problems(
    course: Course,
    untried: Mapping[str, ClassMistakes],
    bugs: Bugs,
    findings: Mapping[str, Findings],
) -> dict[str, list[SimulatedMistake]]:
    """For those that have no real bug to show."""
    found = {}
    for problem, mistakes in untried.items():
        if any(card.bug.problem == problem for card in bugs.cards):
            continue
        likely = bugs.likely[problem].for_class if problem in bugs.likely else []
        forecast = [bug.heading for bug in likely]
        if own := simulated_mistakes(course, problem, mistakes, findings.get(problem), forecast):
            found[problem] = own
    return found


def simulated_mistakes(
    course: Course,
    problem: str,
    mistakes: ClassMistakes | None,
    findings: Findings | None,
    forecast: Sequence[str] = (),
) -> list[SimulatedMistake]:
    """The likeliest first. `findings` say which attempts are wrong although they pass the tests.

    A mistake that the tests catch in one place and miss in another counts as uncaught. The
    headings of a bug `forecast` come first, so that a report ranks them alike everywhere.
    """
    attempts = simulated_attempts(course, problem, mistakes)
    is_caught = pl.col("failed").list.len() > 0
    if findings:
        attempts = attempts.filter(is_caught | pl.col("code").is_in(findings.shown_wrong))
    # An unwritten program is no trap of this problem, unless it passes.
    attempts = attempts.filter(~(is_caught & (pl.col("category") == "stub")))
    if attempts.is_empty():
        return []

    new_tests = {
        code: suggestion.test
        for suggestion in reversed(findings.suggestions if findings else [])
        for code in suggestion.mistakes
    }
    best_example_first = [
        is_caught,
        ~pl.col("code").is_in(list(new_tests)),
        pl.col("failed").list.len(),
    ]
    is_vague = pl.col("category").is_in(["change", *UNNAMED])
    weight = pl.sum("weight").over("key") * pl.when(is_vague).then(VAGUE_WEIGHT).otherwise(1)
    places = {heading: place for place, heading in enumerate(forecast)}
    place = pl.col("heading").replace_strict(places, default=len(places), return_dtype=pl.Int64)
    examples = (
        attempts.sort(place, -weight, "key", *best_example_first, "code")
        .unique("key", keep="first", maintain_order=True)
        .filter((pl.row_index() < LIKELIEST) | (~is_caught & bool(findings)))
    )
    solution, language = solution_of(course, problem)
    assert solution  # the attempts were made from it
    tests = simplest_first(with_labels(course.tests.filter(problem=problem)))

    def mistake_of(example: dict[str, Any]) -> SimulatedMistake:
        return SimulatedMistake(
            key=example["key"],
            heading=example["heading"],
            kind=example["kind"],
            outcome="caught" if example["failed"] else "uncaught" if findings else "unsure",
            failed=tests.filter(pl.col("test").is_in(example["failed"]))["test", "label", "hidden"],
            new_test=new_tests.get(example["code"]),
            diff=diff_of(solution, example["code"], context=1),
            language=language,
        )

    return list(map(mistake_of, examples.to_dicts()))
