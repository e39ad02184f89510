"""What the networks read: questions about students, beside the steps that they may draw on."""

from dataclasses import dataclass

import polars as pl
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

from passcast.course import Course
from passcast.syntax import with_languages

KEY = ["student", "seen", "problem"]


@dataclass(frozen=True)
class Examples:
    """A whole data set, or one batch of it. Methods add columns of features to both frames."""

    asked: pl.DataFrame
    """A row for each student, seen and problem, with its queries' other columns as lists. Its
    history is `length` rows of `past` from `start`."""
    past: pl.DataFrame
    """Only the steps that some example may use, in the order of `spans`."""

    @classmethod
    def of(cls, course: Course, queries: pl.DataFrame) -> "Examples":
        whole_spans = (
            course.steps.select("student")
            .with_row_index("start")
            .group_by("student")
            .agg(pl.col("start").min(), length=pl.len())
        )
        asked = (
            queries.with_row_index("row")
            .group_by(KEY, maintain_order=True)
            .agg(pl.all())
            .join(whole_spans, on="student", how="left", maintain_order="left")
            .with_columns(pl.col("start", "length").cast(pl.Int64).fill_null(0))
            .with_columns(length=pl.min_horizontal("seen", "length"))
        )
        usable = cls(asked, course.steps).take(list(range(asked.height)))
        return cls(usable.asked, with_languages(usable.past, course))

    @property
    def spans(self) -> pl.DataFrame:
        """The `start` and `length` of each student's rows of `past`."""
        return self.asked.group_by("student", maintain_order=True).agg(
            pl.col("start", "length").max()
        )

    def take(self, chosen: list[int]) -> "Examples":
        asked = self.asked[chosen]
        spans = Examples(asked, self.past).spans
        start, length = pl.col("start"), pl.col("length")
        steps = flatten(spans.select(pl.int_ranges(start, start + length)).to_series())
        starts = spans["length"].cum_sum() - spans["length"]
        moved = pl.col("student").replace_strict(spans["student"], starts)
        return Examples(asked.with_columns(start=moved), self.past[steps])

    def batches(self, size: int, seed: int | None = None) -> list[list[int]]:
        """Row numbers of `asked`, cut into batches; a seed shuffles them.

        Examples with a count of `tokens` go with their neighbours in length, which leaves next to
        nothing to pad. Others go with their student's, and so share one pass over the history.
        """
        rows = self.asked.with_row_index("number")
        if seed is not None:
            rows = rows.sample(fraction=1, shuffle=True, seed=seed)
        by = pl.col("tokens") if "tokens" in rows else pl.int_range(pl.len()).min().over("student")
        numbers = rows.sort(by, maintain_order=True).select("number")
        batches = pl.Series([part.to_series() for part in numbers.iter_slices(size)])
        return (batches if seed is None else batches.shuffle(seed)).to_list()


def flatten(lists: pl.Series) -> pl.Series:
    return lists.filter(lists.list.len() > 0).explode()


def tensor(column: pl.Series, like: Tensor) -> Tensor:
    """A column of numbers or arrays, or the elements of its lists, on the device of `like`."""
    values = flatten(column) if isinstance(column.dtype, pl.List) else column
    return torch.from_numpy(values.to_numpy(writable=True)).to(like.device)


def lengths(lists: pl.Series, like: Tensor) -> Tensor:
    return tensor(lists.list.len().cast(pl.Int64), like)


def pool_rows(table: Tensor, lists: pl.Series, mode: str = "mean") -> Tensor:
    """For each list of row numbers, the mean or sum of those rows; zero if it is empty."""
    sizes = lengths(lists, table)
    return embedding_bag(tensor(lists, table), table, sizes.cumsum(0) - sizes, mode=mode)
