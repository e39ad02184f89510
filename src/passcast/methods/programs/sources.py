"""What the bank takes from a course: programs without their authors, and what problems ask."""

import hashlib
import re
from collections import defaultdict
from typing import Any

import polars as pl
from pydantic import BaseModel

from passcast.course import Course
from passcast.methods.programs.outline import signature
from passcast.methods.programs.shelf import Shelf, ShelvedProgram
from passcast.progress import track
from passcast.syntax import Language, parse, parses, strip_comments, with_languages

MOST_PROGRAMS = 400
"""On one shelf. Comparing them all takes quadratic time, and more would add little."""
LONGEST, DEEPEST = 100_000, 150
"""Programs past these limits, in characters and levels of syntax, are not read."""
SHORTEST_IDENTITY = 5
"""A shorter id, such as 100, turns up in programs by chance."""


class ProblemSummary(BaseModel):
    """What a problem asks, for finding the tried problem most like an untried one."""

    entry: str | None = None
    types: list[str] = []
    words: list[str] = []

    @classmethod
    def of(cls, course: Course, problem: str, language: Language) -> "ProblemSummary":
        row = next(course.problems.filter(problem=problem).iter_rows(named=True), {})
        example = course.tests.filter(problem=problem).select("input", "expected").head(1).rows()
        text = f"{row.get('title') or ''} {row.get('statement') or ''}".lower()
        entry = row.get("entry")
        types = signature(language, *(example or [(None, None)])[0]) if entry else []
        return cls(entry=entry, types=types, words=sorted(set(re.findall(r"\w+", text))))

    def overlap(self, other: "ProblemSummary") -> float:
        """The share of words in common."""
        words = set(self.words)
        return len(words.intersection(other.words)) / max(1, len(words.union(other.words)))


def readable(code: str | None, language: Language | None) -> str | None:
    """The program without comments or stray white space; None if it cannot be read."""
    if not code or language is None or len(code) > LONGEST:
        return None
    code = strip_comments(re.sub(r"\r\n?", "\n", code), language).strip("\ufeff \t\n")
    level = [parse(code, language)]
    for _ in range(DEEPEST):
        if not (level := [child for node in level for child in node.children]):
            return code or None
    return None


def shelve(course: Course) -> dict[str, list[Shelf]]:
    """Each problem's first programs that compile, as a shelf a language with the fullest first."""
    steps = _first_programs(course)
    outcomes: dict[tuple[str, int], dict[str, bool]] = defaultdict(dict)
    results = course.step_results.join(steps, on=["student", "step"], how="semi")
    for student, step, test, passed in results["student", "step", "test", "passed"].iter_rows():
        outcomes[student, step][test] = passed
    found: dict[tuple[str, Language], list[ShelvedProgram]] = defaultdict(list)
    for row in track(steps.iter_rows(named=True), "Shelving programs", steps.height):
        if code := _shelvable(row):
            tests = dict(sorted(outcomes[row["student"], row["step"]].items()))
            program = ShelvedProgram(
                code=code, author=row["author"], passed=row["passed"], tests=tests
            )
            found[row["problem"], row["language"]].append(program)
    shelves: dict[str, list[Shelf]] = defaultdict(list)
    for (problem, language), programs in sorted(found.items(), key=lambda item: -len(item[1])):
        shelves[problem].append(Shelf(language=language, programs=programs))
    return dict(shelves)


def has_programs_to_shelve(course: Course) -> bool:
    """Whether `shelve` would find any. It stops at the first."""
    return any(map(_shelvable, _first_programs(course).iter_rows(named=True)))


def _shelvable(row: dict[str, Any]) -> str | None:
    code = readable(row["code"], row["language"])
    is_fit = code and parses(code, row["language"]) and not _names_its_author(code, row)
    return code if is_fit else None


def simulated_shelf(course: Course, problem: str, mistakes: dict[str, int]) -> Shelf | None:
    """The likeliest simulated attempt for each way of failing the tests; None if there is none.

    `mistakes` says how often the class has made each kind.
    """
    from passcast.simulation import ClassMistakes, simulated_attempts  # slow to load

    is_written = pl.col("category") != "stub"  # a stub shows no mistake to prepare for
    attempts = (
        simulated_attempts(course, problem, ClassMistakes(mistakes))
        .filter(pl.col("failed").list.len() > 0)
        .filter(is_written | ~is_written.any())
        .group_by("failed", maintain_order=True)
        .agg(pl.first("code"), pl.sum("weight"))
    )
    attempts = with_languages(attempts.with_columns(problem=pl.lit(problem)), course)
    tests = course.tests.filter(problem=problem)["test"].to_list()
    programs = []
    for text, language, weight, failed in attempts["code", "language", "weight", "failed"].rows():
        if code := readable(text, language):
            outcomes = {test: test not in failed for test in tests}
            programs.append(ShelvedProgram(code=code, passed=False, tests=outcomes, weight=weight))
    return Shelf(language=attempts["language"][0], programs=programs) if programs else None


def _first_programs(course: Course) -> pl.DataFrame:
    steps = course.steps.filter(
        pl.col("code").is_not_null(), ~pl.col("revisit"), pl.col("verdict") != "compile_error"
    )
    # Authors are numbered by a digest of their work, so the order says nothing of their ids.
    work = steps.group_by("student", maintain_order=True).agg(pl.col("code").str.join())
    digest = pl.Series([hashlib.sha256(code.encode()).hexdigest() for code in work["code"]])
    authors = work.select("student", author=digest.rank("ordinal") - 1)
    steps = with_languages(steps, course).join(authors, on="student").sort("author", "step")
    kept = steps.filter(pl.int_range(pl.len()).over("problem", "language") < MOST_PROGRAMS)
    identities = course.students.select("student", "name", "email")
    return kept.join(identities, on="student", maintain_order="left")


def _names_its_author(code: str, row: dict[str, str | None]) -> bool:
    def squeezed(text: str | None) -> str:
        return re.sub(r"[\W_]", "", (text or "").casefold())

    identities = map(squeezed, [row["student"], row["name"], row["email"]])
    return any(len(text) >= SHORTEST_IDENTITY and text in squeezed(code) for text in identities)
