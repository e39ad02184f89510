"""Students grouped by the bug that they share, on one problem and across problems."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import unified_diff
from itertools import islice
from math import ceil
from typing import Any

import polars as pl
from rapidfuzz.process import cdist

from passcast.course import Course
from passcast.course.ids import known
from passcast.grading import grade_missing, run_programs
from passcast.insights.diagnoses import bugs_in, diagnose
from passcast.repairs import UNNAMED

MOST_COMPARED = 50
CHARACTERS_COMPARED = 1000
UNWRITTEN = ("stub", "rewrite")
"""For these categories no line is at fault, and the repair is nearly a whole solution."""
TEACHABLE = ["mistake", "format", "compile"]
"""The categories in which one key is the same mistake on every problem."""


@dataclass(frozen=True)
class BugGroup:
    """The students who have one bug on one problem. A program with two bugs is in two groups."""

    problem: str
    rank: int
    key: str
    heading: str
    """True of every member."""
    kind: str
    """The heading without anything of a program or a test."""
    category: str
    """One of `repairs.Bug`'s, or `symptom` where nothing was run and only the failure is shared."""
    students: list[str]
    rows: list[int]
    """Their programs' rows in `Course.submissions`."""
    share: float
    """Of the students who tried the problem."""
    share_of_failures: float
    left_out: int
    """How many of the problem's failing programs are in none of its groups."""
    # The example; see `_example`.
    code: str | None
    data_files: str | None
    language: str | None
    submission: str | None
    verdict: str
    failed: list[str]
    """Its failed tests. The first is the simplest one that shows the bug."""
    lines: list[int]
    """Where its bug is, from 1."""
    diff: str | None
    """Its repair, which passes the tests."""


def bug_groups(
    course: Course, problems: Iterable[str] | None = None, most: int | None = 5
) -> list[BugGroup]:
    """Each problem's commonest bugs, among those that two or more students share."""
    chosen, course = known(course, "problem", problems), grade_missing(course)
    return grouped(course, diagnose(course, chosen), most)


def forecast_bugs(course: Course, forecasts: pl.DataFrame, most: int | None = 5) -> list[BugGroup]:
    """The bugs in forecast programs, from a forecast table that has `code`. It needs a sandbox."""
    written = forecasts.filter(pl.col("code").str.strip_chars() != "").select(
        "student", "problem", "code", submission=pl.format("forecast {}", pl.int_range(pl.len()))
    )
    results = run_programs(course, written)
    results = results.with_columns(written["submission"].gather(results["program"]))
    imagined = replace(
        course,
        submissions=pl.concat([course.submissions, written], how="diagonal"),
        results=pl.concat([course.results, results.drop("program", "problem")], how="diagonal"),
    )
    found = bugs_in(imagined, imagined.attempts.join(written, on="submission", how="semi"))
    return [replace(group, rows=[], submission=None) for group in grouped(course, found, most)]


def grouped(course: Course, diagnoses: pl.DataFrame, most: int | None) -> list[BugGroup]:
    """The groups in the rows of `diagnose`, by problem in the course's order and then by rank.

    A heading that names no mistake makes no group, as its programs may have nothing in common.
    """
    by_problem = (
        diagnoses.with_columns(members=pl.len().over("problem", "key"))
        .filter(pl.col("members") > 1, ~pl.col("category").is_in(UNNAMED))
        .sort(-pl.col("members").cast(pl.Int64), "key", "student")
        .partition_by("problem", as_dict=True)
    )
    groups = []
    for problem in course.problems["problem"]:
        if (problem,) in by_problem:
            tests = simplest_first(course.tests.filter(problem=problem))["test"].to_list()
            by_key = by_problem[problem,].partition_by("key")[:most]
            left_out = by_key[0]["failing"][0] - pl.concat(by_key)["row"].n_unique()
            groups += [
                _group(rank, rows, tests, left_out) for rank, rows in enumerate(by_key, start=1)
            ]
    return groups


def recurring_mistakes(diagnoses: pl.DataFrame) -> pl.DataFrame:
    """The named mistakes that turn up on several problems, the most widespread first.

    That is the one with most students beyond its commonest problem, so that the trouble of a single
    problem does not lead. The columns are key, heading, students, problems (the commonest first),
    repeaters (the students who made it on more than one), and an example's language and diff.
    """
    named = diagnoses.filter(pl.col("category").is_in(TEACHABLE)).with_columns(
        members=pl.len().over("key", "problem")
    )
    named = named.sort("members", descending=True, maintain_order=True)
    elsewhere = pl.col("problem") != pl.first("problem")
    recurring = (
        named.group_by("key", maintain_order=True)
        .agg(
            pl.first("heading"),
            students=pl.col("student").unique().sort(),
            problems=pl.col("problem").unique(maintain_order=True),
            repeaters=pl.col("student").filter(pl.col("student").is_duplicated()).unique().sort(),
            spread=pl.col("student").filter(elsewhere).n_unique(),
        )
        .filter(pl.col("spread") > 0)
        .sort("spread", pl.col("students").list.len(), "key", descending=[True, True, False])
    )
    examples = [_example(named.filter(key=key)) for key in recurring["key"]]
    diffs = [e["repaired"] and diff_of(e["code"], e["repaired"], context=1) for e in examples]
    return recurring.drop("spread").with_columns(
        language=pl.Series([example["language"] for example in examples], dtype=pl.String),
        diff=pl.Series(diffs, dtype=pl.String),
    )


def own_mistakes(diagnoses: pl.DataFrame) -> pl.DataFrame:
    """student, heading and problems, for each named mistake that a student has made repeatedly."""
    return (
        diagnoses.filter(pl.col("category").is_in(TEACHABLE))
        .group_by("student", "key", maintain_order=True)
        .agg(pl.first("heading"), problems="problem")
        .filter(pl.col("problems").list.len() > 1)
        .sort(pl.col("problems").list.len(), descending=True, maintain_order=True)
        .drop("key")
    )


def bug_chances(bugs: list[BugGroup], forecasts: pl.DataFrame) -> pl.DataFrame:
    """student, rank and chance that the first submission has the bug, for one problem's bugs.

    It is the student's chance of failing, times the share of failures that have the bug.
    """
    shares = pl.DataFrame(
        [(bug.rank, bug.share_of_failures) for bug in bugs],
        schema={"rank": pl.Int64, "share": pl.Float64},
        orient="row",
    )
    wholes = forecasts.filter(pl.col("test").is_null())
    return shares.join(wholes, how="cross", maintain_order="left_right").select(
        "student", "rank", chance=(1 - pl.col("probability")) * pl.col("share")
    )


def simplest_first(tests: pl.DataFrame) -> pl.DataFrame:
    """Rows of `Course.tests`, by the length of their input."""
    length = pl.coalesce("call", "input").str.len_chars()
    return tests.sort(length, nulls_last=True, maintain_order=True)


def diff_of(code: str, repaired: str, context: int = 2) -> str:
    """The changed lines, as the hunks of a unified diff."""
    lines = unified_diff(code.splitlines(), repaired.splitlines(), n=context, lineterm="")
    return "".join(f"{line}\n" for line in islice(lines, 2, None))


def _example(members: pl.DataFrame) -> dict[str, Any]:
    """Among the plainer half of the programs, the one whose change is most like the others'."""
    code = pl.col("code")
    plainest = members.sort(
        code.is_null(), "bugs", "size", code.str.len_chars(), "student", nulls_last=True
    )
    plainest = plainest.filter(pl.col("bugs") == pl.first("bugs"))
    plainest = plainest.head(min(ceil(plainest.height / 2), MOST_COMPARED))
    changes = plainest.select(pl.concat_str("before", "after").str.replace_all(r"\s", ""))
    texts = changes.to_series().fill_null("").str.head(CHARACTERS_COMPARED).to_list()
    return plainest.row(int(cdist(texts, texts).sum(axis=1).argmax()), named=True)


def _group(rank: int, members: pl.DataFrame, tests: list[str], left_out: int) -> BugGroup:
    example = _example(members)
    failed = [test for test in tests if test in example["failed"]]
    own = ("problem", "key", "heading", "kind", "category")
    program = ("code", "data_files", "language", "submission", "verdict")
    return BugGroup(
        **{name: example[name] for name in (*own, *program)},
        rank=rank,
        students=members["student"].to_list(),
        rows=members["row"].to_list(),
        share=members.height / example["programs"],
        share_of_failures=members.height / example["failing"],
        left_out=left_out,
        failed=list(dict.fromkeys(filter(None, [example["test"], *failed]))),
        lines=[] if example["category"] in UNWRITTEN else example["lines"] or [],
        diff=example["repaired"] and diff_of(example["code"], example["repaired"]),
    )
