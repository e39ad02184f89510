"""The part of a course that is known before anyone submits."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl


@dataclass(frozen=True, eq=False, repr=False)
class Catalogue:
    """The problems, their tests and the knowledge graph, with the tables that follow from them.

    Courses that differ only in their students share one catalogue, so each derived table is
    worked out once. It never changes, which makes it a safe key for a cache.
    """

    problems: pl.DataFrame
    tests: pl.DataFrame
    graph: pl.DataFrame

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        return {"problems": self.problems, "tests": self.tests, "graph": self.graph}

    @cached_property
    def concepts(self) -> pl.DataFrame:
        """One row per problem and concept."""
        return (
            self.problems.select("problem", concept=pl.col("concepts").str.split(";"))
            .explode("concept")
            .with_columns(pl.col("concept").str.strip_chars())
            .filter(pl.col("concept") != "")
            .unique(maintain_order=True)
        )

    @cached_property
    def assignments(self) -> list[str]:
        """Their names, in the order of `problems`."""
        return self.problems["assignment"].drop_nulls().unique(maintain_order=True).to_list()

    @cached_property
    def items(self) -> pl.Series:
        """For each problem, what can be forecast: null for the whole, and then its tests.

        A last entry stands for a problem that is not listed.
        """
        lists = [[None, *tests] for tests in self.tests_of.values()]
        return pl.Series("test", [*lists, [None]], dtype=pl.List(pl.String))

    @cached_property
    def row_of(self) -> dict[str, int]:
        """Each problem's row in `problems`."""
        return {problem: row for row, problem in enumerate(self.problems["problem"])}

    @cached_property
    def tests_of(self) -> dict[str, list[str]]:
        """Every problem, with its tests in order."""
        tests: dict[str, list[str]] = {problem: [] for problem in self.problems["problem"]}
        for problem, test in self.tests.select("problem", "test").iter_rows():
            tests[problem].append(test)
        return tests
