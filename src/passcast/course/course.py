"""A course in memory, and what follows from its tables."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from passcast.course.catalogue import Catalogue
from passcast.course.schema import COLUMNS
from passcast.terms import Horizon, Target

if TYPE_CHECKING:  # NumPy is slow to load, and reading or importing a course does without it
    import numpy as np
    from numpy.typing import NDArray

    Rows = NDArray[np.int64]


def passes(all_results_pass: pl.Expr) -> pl.Expr:
    """Whether a submission passes: by its results, else by its verdict, else by its score."""
    return pl.coalesce(all_results_pass, pl.col("verdict") == "pass", pl.col("score") == 1)


@dataclass(frozen=True, eq=False, repr=False)
class Course:
    """The validated tables; `make_course` and `read_course` build one.

    Every column of the schema is present. `students`, `problems` and `tests` list everything
    that the submissions and results mention. The catalogue is `problems`, `tests` and `graph`.
    """

    submissions: pl.DataFrame
    results: pl.DataFrame
    students: pl.DataFrame
    problems: pl.DataFrame
    tests: pl.DataFrame
    graph: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The course's own knowledge graph; empty for the built-in one."""
    inherited: Catalogue | None = None
    """The catalogue of the course that this one was made from; see `catalogue`."""
    mistakes_file: Path | None = None
    """The teacher's own catalogue of mistakes; see `repairs.read_mistakes`."""

    def __repr__(self) -> str:
        sizes = ", ".join(f"{table.height} {name}" for name, table in self.tables.items())
        return f"Course({sizes})"

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        return {name: getattr(self, name) for name in COLUMNS}

    @cached_property
    def catalogue(self) -> Catalogue:
        """The inherited one, unless a table of it has been replaced since."""
        own = Catalogue(self.problems, self.tests, self.graph)
        if self.inherited and all(
            table is own.tables[name] for name, table in self.inherited.tables.items()
        ):
            return self.inherited
        return own

    @cached_property
    def attempts(self) -> pl.DataFrame:
        """The submissions that have an outcome, by student and then in order of time.

        Adds `passed`, `credit` (the share of tests passed, else the score, else 0 or 1), `step`
        (from 0 for each student), `attempt` (from 0 in each step) and `row` (its place in
        `submissions`). `verdict` is always set.
        """
        is_pass = pl.col("verdict") == "pass"
        by_submission = self.results.group_by("submission").agg(
            share=is_pass.mean(), first_failure=pl.col("verdict").filter(~is_pass).first()
        )
        failure = pl.coalesce("first_failure", "verdict", pl.lit("wrong"))
        new_student = pl.col("student").ne_missing(pl.col("student").shift())
        new_step = new_student | pl.col("problem").ne_missing(pl.col("problem").shift())
        return (
            self.submissions.lazy()
            .select(*COLUMNS["submissions"], row=pl.int_range(pl.len()))
            .join(by_submission.lazy(), on="submission", how="left", maintain_order="left")
            .with_columns(passed=passes(pl.col("share") == 1))
            .drop_nulls("passed")
            .sort("student", "time", maintain_order=True)
            .with_columns(
                verdict=pl.when("passed").then(pl.lit("pass")).otherwise(failure),
                credit=pl.coalesce("share", "score", pl.col("passed").cast(pl.Float64)),
                step=_restarting(new_step.cum_sum(), new_student),
                attempt=_restarting(pl.int_range(pl.len()), new_step),
            )
            .drop("share", "first_failure")
            .collect(engine="in-memory")
        )

    @cached_property
    def steps(self) -> pl.DataFrame:
        """One row per run of consecutive attempts at a problem, by student and then by step.

        A step is rows `start` to `start + attempts` of `attempts`. `submission`, `time`, `code`,
        `language`, `verdict`, `passed` and `credit` are its first attempt's. `solved` says whether
        any attempt passed, and `revisit` whether the student had an earlier step on the problem.
        """
        end = pl.col("start").shift(-1).fill_null(self.attempts.height)
        passes_before = pl.col("passed").cum_sum() - pl.col("passed")
        passes_by_end = pl.col("passes").shift(-1).fill_null(self.attempts["passed"].sum())
        return (
            self.attempts.lazy()
            .with_columns(start=pl.int_range(pl.len()), passes=passes_before.cast(pl.Int64))
            .filter(pl.col("attempt") == 0)
            .with_columns(attempts=end - pl.col("start"), passes=passes_by_end - pl.col("passes"))
            .with_columns(
                solved=pl.col("passes") > 0,
                revisit=~pl.struct("student", "problem").is_first_distinct(),
            )
            .drop("attempt", "score", "row")
            .collect(engine="in-memory")
        )

    @cached_property
    def step_results(self) -> pl.DataFrame:
        """student, step, problem, test, verdict and passed, for each step's first attempt."""
        return (
            self.steps.select("student", "step", "problem", "submission")
            .join(
                self.results.select("submission", "test", "verdict"),
                on="submission",
                maintain_order="left_right",
            )
            .select(pl.exclude("submission"), passed=pl.col("verdict") == "pass")
        )

    def outcomes(self, target: Target, horizon: Horizon = "step") -> pl.DataFrame:
        """What there is to forecast: student, step, problem, test, seen and passed.

        `test` is null on the row for the problem as a whole. `seen` is how many of the student's
        steps a forecast of the row may use.
        """
        steps = self.steps.with_columns(seen="step")
        if horizon == "assignment":
            began = pl.col("step").min().over("student", "assignment")
            steps = steps.join(
                self.problems.select("problem", "assignment"), on="problem", maintain_order="left"
            ).with_columns(
                seen=pl.when(pl.col("assignment").is_null()).then("step").otherwise(began)
            )
        columns = ["student", "step", "problem", "test", "seen", "passed"]
        steps = steps.with_columns(test=pl.lit(None, pl.String))
        if target == "solved":
            return steps.with_columns(passed="solved").select(columns)
        whole = steps.filter(~pl.col("revisit")).select(columns)
        if self.results.is_empty():
            return whole
        per_test = self.step_results.join(
            whole.select("student", "step", "seen"), on=["student", "step"], maintain_order="left"
        )
        return pl.concat([whole, per_test.select(columns)]).sort(
            "student", "step", maintain_order=True
        )

    def spans(self, students: pl.Series) -> tuple["Rows", "Rows"]:
        """Where each student's rows of `steps` start and stop. The span of a new one is empty."""
        owners = self.steps["student"]
        start = owners.search_sorted(students, "left").to_numpy().astype("int64")
        stop = owners.search_sorted(students, "right").to_numpy().astype("int64")
        return start, stop

    @property
    def concepts(self) -> pl.DataFrame:
        return self.catalogue.concepts

    @property
    def assignments(self) -> list[str]:
        return self.catalogue.assignments

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the contents, for keying caches."""
        digest = hashlib.sha256()
        for name, table in self.tables.items():
            digest.update(name.encode())
            for part in table.iter_slices(200_000):
                digest.update(part[list(COLUMNS[name])].write_csv(include_header=False).encode())
        return digest.hexdigest()

    def where(self, condition: pl.Expr | pl.Series) -> "Course":
        """The course with only the submissions that meet the condition, and their results."""
        kept = self.submissions.filter(condition)
        results = self.results.join(kept, on="submission", how="semi", maintain_order="left")
        return replace(self, submissions=kept, results=results, inherited=self.catalogue)

    def of_students(self, students: Iterable[str]) -> "Course":
        """The course with only these students. The catalogue stays whole."""
        chosen = pl.col("student").is_in(list(students))
        return replace(self.where(chosen), students=self.students.filter(chosen))

    def with_catalogue(self, catalogue: Catalogue) -> "Course":
        """The same history, with other problems, tests and graph."""
        if catalogue is self.catalogue:
            return self
        problems, tests, graph = catalogue.problems, catalogue.tests, catalogue.graph
        return replace(self, problems=problems, tests=tests, graph=graph, inherited=catalogue)


def _restarting(counter: pl.Expr, restart: pl.Expr) -> pl.Expr:
    """The counter, set back to 0 wherever `restart` holds. Quicker than a window function."""
    return (counter - pl.when(restart).then(counter).forward_fill()).cast(pl.Int64)
