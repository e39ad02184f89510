"""Bugs: groups of failing programs that fail alike and are built alike.

The distance between two programs blends the Jaccard distance of their failures (a test, with how
it failed) and the share of their tokens that do not line up. Groups come from average linkage, and
a further program joins the nearest group by the same rule.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import Indel
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from passcast.course import Course
from passcast.insights.work import known, programs
from passcast.syntax import structure

STRUCTURE_WEIGHT = 0.35
RADIUS = 0.28
MOST_CLUSTERED = 600
"""A larger class is clustered on a sample, which the other programs then join."""
TELLING = 0.4
"""A word marks a bug if the shares of its and of accepted programs that use it differ by this."""
MATTERS_OF_STYLE = {"else", "elif", "true", "false", "True", "False", "int", "boolean", "Math"}


@dataclass(frozen=True)
class Bug:
    problem: str
    rank: int
    """From 1, the commonest first."""
    students: list[str]
    share: float
    """Of the programs that were grouped, passing ones included."""
    share_of_failures: float
    code: str
    """The typical program: of those that fail as most of the group does, the most central."""
    language: str | None
    submission: str | None
    verdict: str
    failed: list[str]
    """The typical program's failed tests, the one that best exposes the bug first."""
    uses: list[str]
    """Words that are typical of these programs and not of accepted ones."""
    lacks: list[str]


class BugCatalogue:
    """The bugs among one problem's programs, which are rows like those of `work.programs`."""

    def __init__(self, rows: pl.DataFrame, tests: pl.DataFrame) -> None:
        self.rows, self.tests = rows.drop_nulls("code"), tests
        self.failing = self.rows.filter(~pl.col("passed"))
        self.sample = _sample(self.failing)
        self.distances = _distances(self.sample, self.sample)
        self.labels = np.ones(self.sample.height, dtype=np.int64)
        if self.sample.height > 1:
            tree = linkage(squareform(self.distances, checks=False), "average")
            self.labels = fcluster(tree, RADIUS, "distance").astype(np.int64)

    @classmethod
    def of(cls, course: Course, problem: str) -> "BugCatalogue":
        """The bugs in students' first submissions."""
        return cls(programs(course, problem).filter("first"), course.tests.filter(problem=problem))

    @cached_property
    def _members(self) -> dict[int, list[str]]:
        """Each label's students, the largest group first."""
        rest = self.failing.join(self.sample, on="student", how="anti", maintain_order="left")
        students = [*self.sample["student"], *rest["student"]]
        groups: dict[int, list[str]] = {}
        for student, label in zip(students, [*self.labels, *self._nearest(rest)], strict=True):
            if label:
                groups.setdefault(int(label), []).append(student)
        return dict(sorted(groups.items(), key=lambda group: -len(group[1])))

    def bugs(self, most: int | None = None) -> list[Bug]:
        """The groups of two or more students, the commonest first."""
        shared = [label for label, students in self._members.items() if len(students) > 1][:most]
        return [self._describe(label, rank) for rank, label in enumerate(shared, start=1)]

    def classify(self, rows: pl.DataFrame) -> list[int | None]:
        """The rank of the bug that each failing program falls in, if any."""
        ranks = {
            label: rank
            for rank, (label, students) in enumerate(self._members.items(), start=1)
            if len(students) > 1
        }
        return [ranks.get(label) for label in self._nearest(rows)]

    def _nearest(self, rows: pl.DataFrame) -> list[int]:
        """The label of the nearest group within the radius, else 0."""
        if rows.is_empty() or self.sample.is_empty():
            return [0] * rows.height
        members = self.labels[:, None] == np.arange(1, self.labels.max() + 1)
        means = _distances(rows, self.sample) @ (members / members.sum(0))
        return np.where(means.min(1) <= RADIUS, means.argmin(1) + 1, 0).tolist()  # type: ignore[no-any-return]

    @cached_property
    def _accepted_words(self) -> dict[str, float]:
        return _word_shares(_sample(self.rows.filter("passed")))

    def _describe(self, label: int, rank: int) -> Bug:
        inside = self.labels == label
        group = self.sample.filter(inside).with_columns(
            spread=self.distances[inside][:, inside].mean(1),
            alike=pl.len().over(pl.col("failed").list.sort()),
        )
        typical = group.sort(-pl.col("alike").cast(int), "spread", maintain_order=True).row(
            0, named=True
        )
        own, accepted = _word_shares(group), self._accepted_words
        gaps = {word: own.get(word, 0) - accepted.get(word, 0) for word in sorted(own | accepted)}
        words = sorted(gaps, key=lambda word: -abs(gaps[word])) if accepted else []
        return Bug(
            rank=rank,
            students=self._members[label],
            share=len(self._members[label]) / self.rows.height,
            share_of_failures=len(self._members[label]) / self.failing.height,
            **{
                key: typical[key]
                for key in ("problem", "code", "language", "submission", "verdict")
            },
            failed=self._most_exposing(typical["failed"], group),
            uses=[word for word in words if gaps[word] >= TELLING and own[word] > 0.5][:4],
            lacks=[word for word in words if gaps[word] <= -TELLING and accepted[word] > 0.5][:4],
        )

    def _most_exposing(self, failed: list[str], group: pl.DataFrame) -> list[str]:
        """The tests that most of the group fails come first, then visible ones, then short ones."""
        fails = Counter(group["failed"].explode())
        tests = self.tests.filter(pl.col("test").is_in(failed))
        order = tests.with_columns(fails=pl.Series([-fails[test] for test in tests["test"]])).sort(
            "fails",
            pl.col("hidden").fill_null(False),
            pl.col("input").str.len_chars(),
            nulls_last=True,
            maintain_order=True,
        )
        return order["test"].to_list()


def bug_groups(
    course: Course, problems: Iterable[str] | None = None, most: int | None = 5
) -> list[Bug]:
    """Each problem's commonest bugs in first submissions."""
    with_code = set(course.steps.filter(pl.col("code").is_not_null())["problem"])
    chosen = [problem for problem in known(course, "problem", problems) if problem in with_code]
    return [bug for problem in chosen for bug in BugCatalogue.of(course, problem).bugs(most)]


def bug_chances(bugs: list[Bug], forecasts: pl.DataFrame) -> pl.DataFrame:
    """student, rank and chance that the first submission has the bug, for one problem's bugs.

    A student's chance of failing is shared out by the bugs' frequency, tilted towards those on
    whose tests the student stands furthest below the others in `forecasts`.
    """
    fails = forecasts.select("student", "test", fail=1 - pl.col("probability"))
    tests = fails["test"].drop_nulls().unique().to_list()
    kinds = [(bug.rank, bug.share_of_failures, bug.failed or [None]) for bug in bugs]
    kinds.append((0, 1 - sum(bug.share_of_failures for bug in bugs), tests or [None]))  # any other
    schema = pl.Schema({"rank": pl.Int64, "share": pl.Float64, "test": pl.List(pl.String)})
    tilt = (pl.col("on_tests") / pl.col("on_tests").mean().over("rank")).fill_nan(1).fill_null(1)
    weight = pl.col("share") * tilt
    kinds_table = pl.DataFrame(kinds, schema, orient="row")
    on_tests = (
        kinds_table.explode("test")
        .join(fails, on="test")
        .group_by("student", "rank")
        .agg(on_tests=pl.col("fail").mean())
    )
    return (
        fails.filter(pl.col("test").is_null())
        .join(kinds_table.drop("test"), how="cross", maintain_order="left_right")
        .join(on_tests, on=["student", "rank"], how="left", maintain_order="left")
        .with_columns(weight=weight)
        .select(
            "student",
            "rank",
            chance=pl.col("fail") * pl.col("weight") / pl.sum("weight").over("student"),
        )
        .filter(pl.col("rank") > 0)
    )


def _sample(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.gather_every(rows.height // MOST_CLUSTERED + 1)


def _shapes(rows: pl.DataFrame) -> list[list[str]]:
    return [structure(code, language) for code, language in rows["code", "language"].iter_rows()]


def _distances(rows: pl.DataFrame, others: pl.DataFrame) -> NDArray[np.float64]:
    built = process.cdist(_shapes(rows), _shapes(others), scorer=Indel.normalized_distance)
    # The overall verdict stands in for the tests where a course records none.
    failures = [
        [
            set(zip(failed, how, strict=True)) or {("", verdict)}
            for failed, how, verdict in table["failed", "how", "verdict"].iter_rows()
        ]
        for table in (rows, others)
    ]
    fails = np.array([[len(a ^ b) / len(a | b) for b in failures[1]] for a in failures[0]])
    return STRUCTURE_WEIGHT * built + (1 - STRUCTURE_WEIGHT) * fails.reshape(built.shape)


def _word_shares(rows: pl.DataFrame) -> dict[str, float]:
    """The share of the programs that use each call or keyword."""
    words = Counter(word for shape in _shapes(rows) for word in set(shape) - MATTERS_OF_STYLE)
    return {
        w: count / rows.height for w, count in words.items() if re.fullmatch(r"[A-Za-z_]{2,}", w)
    }
