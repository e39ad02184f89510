"""Students grouped by the bug that they share, on one problem and across problems."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import unified_diff
from itertools import islice

import polars as pl

from passcast.course import Course
from passcast.course.ids import known
from passcast.grading import grade_missing, run_programs
from passcast.insights.diagnoses import bugs_in, diagnose
from passcast.repairs import UNNAMED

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
    # The plainest example: the member with the fewest bugs, the smallest repair and least code.
    code: str | None
    data_files: str | None
    language: str | None
    submission: str | None
    verdict: str
    failed: list[str]
    """Its failed tests, the one with the simplest input first."""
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
    code = pl.col("code")
    plainest_first = [code.is_null(), pl.col("bugs"), pl.col("size"), code.str.len_chars()]
    by_problem = (
        diagnoses.with_columns(members=pl.len().over("problem", "key"))
        .filter(pl.col("members") > 1, ~pl.col("category").is_in(UNNAMED))
        .sort(-pl.col("members").cast(pl.Int64), "key", *plainest_first, "student", nulls_last=True)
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
    """The named mistakes that turn up on several problems, the one that most students make first.

    The columns are key, heading, students, problems, repeaters (the students who made it on more
    than one problem), and the language and diff of the plainest example.
    """
    named = diagnoses.filter(pl.col("category").is_in(TEACHABLE))
    repeats = pl.col("student").is_duplicated()
    length = pl.col("before").str.len_chars() + pl.col("after").str.len_chars()
    example = pl.col("language", "code", "repaired").sort_by(
        "bugs", "size", length, "row", nulls_last=True
    )
    recurring = (
        named.group_by("key", maintain_order=True)
        .agg(
            pl.first("heading"),
            example.first(),
            students=pl.col("student").unique(maintain_order=True),
            problems=pl.col("problem").unique(maintain_order=True),
            repeaters=pl.col("student").filter(repeats).unique(maintain_order=True),
        )
        .filter(pl.col("problems").list.len() > 1)
        .sort(pl.col("students").list.len(), "key", descending=[True, False])
    )
    pairs = recurring["code", "repaired"].rows()
    diffs = [repaired and diff_of(code, repaired, context=1) for code, repaired in pairs]
    return recurring.drop("code", "repaired").with_columns(diff=pl.Series(diffs, dtype=pl.String))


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


def _group(rank: int, members: pl.DataFrame, tests: list[str], left_out: int) -> BugGroup:
    example, listed = members.row(0, named=True), members.sort("student")
    own = ("problem", "key", "heading", "kind", "category")
    program = ("code", "data_files", "language", "submission", "verdict")
    return BugGroup(
        **{name: example[name] for name in (*own, *program)},
        rank=rank,
        students=listed["student"].to_list(),
        rows=listed["row"].to_list(),
        share=members.height / example["programs"],
        share_of_failures=members.height / example["failing"],
        left_out=left_out,
        failed=[test for test in tests if test in example["failed"]],
        lines=[] if example["category"] in UNWRITTEN else example["lines"] or [],
        diff=example["repaired"] and diff_of(example["code"], example["repaired"]),
    )
