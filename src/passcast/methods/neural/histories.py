"""A course as the arrays that networks read."""

from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from pydantic import BaseModel
from torch import Tensor

from passcast.course import Course
from passcast.terms import Target

Features = NDArray[np.float32]
T = TypeVar("T", bound=np.generic)


class Problems(NamedTuple):
    """Any array of problems. The fields share its leading dimensions."""

    number: Tensor
    """Its place in the vocabulary, from 1; 0 if it is new."""
    concepts: Tensor
    """The numbers of its concepts, padded with 0."""
    features: Tensor
    """What the method's `describe_problems` gave."""

    def take(self, index: Tensor) -> "Problems":
        return Problems(*(field[index] for field in self))


class Vocabulary(BaseModel):
    """The problems and concepts that a fit has met."""

    problems: list[str]
    concepts: list[str]

    @classmethod
    def of(cls, course: Course) -> "Vocabulary":
        problems = course.steps.select("problem").unique().sort("problem")
        concepts = course.concepts.join(problems, on="problem")["concept"].unique().sort()
        return cls(problems=problems["problem"].to_list(), concepts=concepts.to_list())

    def catalogue(self, course: Course, features: Features) -> Problems:
        """A blank problem, and then those of the course."""
        ids = course.problems["problem"]
        tags = (
            course.concepts.select(
                row=numbers(pl.col("problem"), ids),
                concept=numbers(pl.col("concept"), self.concepts),
            )
            .filter(pl.col("concept") > 0)
            .with_columns(slot=pl.int_range(pl.len()).over("row"))
        )
        row, concept, slot = tags.to_numpy().T.astype(np.int64)
        concepts = np.zeros((ids.len() + 1, slot.max(initial=0) + 1), np.int64)
        concepts[row, slot] = concept
        number = pl.select(numbers(pl.lit(ids), self.problems)).to_series().to_numpy()
        return Problems(*map(torch.from_numpy, (_blank(number), concepts, _blank(features))))


@dataclass(frozen=True)
class Histories:
    """A blank step, which pads batches, and then every step of the course."""

    catalogue: Problems
    ids: pl.Series
    """The problems' own names, from row 1 of the catalogue on."""
    students: pl.DataFrame
    """student, first (the place of their step 0) and length."""
    problem: NDArray[np.int64]
    """A row of the catalogue."""
    passed: NDArray[np.int64]
    features: Features

    @classmethod
    def of(
        cls, course: Course, target: Target, catalogue: Problems, features: Features
    ) -> "Histories":
        steps, ids = course.steps, course.problems["problem"]
        students = (
            steps.select("student", place=pl.int_range(1, pl.len() + 1))
            .group_by("student")
            .agg(first=pl.col("place").min(), length=pl.len().cast(pl.Int64))
        )
        problem = steps.select(numbers(pl.col("problem"), ids)).to_series().to_numpy()
        passed = steps["passed" if target == "first" else "solved"].cast(pl.Int64).to_numpy()
        return cls(catalogue, ids, students, _blank(problem), _blank(passed), _blank(features))

    def locate(self, queries: pl.DataFrame) -> pl.DataFrame:
        """first, length, seen and problem of each query, as numbers, and `passed` if it has it."""
        return queries.join(self.students, on="student", how="left", maintain_order="left").select(
            pl.col("first", "length").fill_null(0),
            pl.col("^passed$"),
            seen=pl.min_horizontal("seen", pl.col("length").fill_null(0)),
            problem=numbers(pl.col("problem"), self.ids),
        )


def numbers(names: pl.Expr, known: pl.Series | list[str]) -> pl.Expr:
    """Each name's place among the known ones, from 1; 0 for any other."""
    places = np.arange(1, len(known) + 1)
    return names.replace_strict(pl.Series(known, dtype=pl.String), places, default=0)


def _blank(rows: NDArray[T]) -> NDArray[T]:
    return np.insert(rows, 0, 0, axis=0)
