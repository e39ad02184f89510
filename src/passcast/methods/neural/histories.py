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
from passcast.course.ids import rows_of
from passcast.methods.extra_inputs import DifficultyScale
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
    difficulty: Tensor
    """As the course states it, in standard deviations; 0 without `extra_inputs`."""

    def take(self, index: Tensor) -> "Problems":
        return Problems(*(field[index] for field in self))


class Vocabulary(BaseModel):
    """The problems and concepts that a fit has met."""

    problems: list[str]
    concepts: list[str]
    difficulty_scale: DifficultyScale | None = None
    """Only with `extra_inputs`."""

    @classmethod
    def of(cls, course: Course, extra_inputs: bool = False) -> "Vocabulary":
        problems = course.steps.select("problem").unique().sort("problem")
        concepts = course.concepts.join(problems, on="problem")["concept"].unique().sort()
        return cls(
            problems=problems["problem"].to_list(),
            concepts=concepts.to_list(),
            difficulty_scale=DifficultyScale.of(course.problems) if extra_inputs else None,
        )

    def catalogue(self, course: Course, features: Features) -> Problems:
        """A blank problem, and then those of the course."""
        ids = course.problems["problem"]
        tags = course.concepts.filter(pl.col("concept").is_in(self.concepts))
        row, concept = numbers(tags["problem"], ids), numbers(tags["concept"], self.concepts)
        slot = tags.select(pl.int_range(pl.len()).over("problem")).to_series().to_numpy()
        concepts = np.zeros((ids.len() + 1, slot.max(initial=0) + 1), np.int64)
        concepts[row, slot] = concept
        number = numbers(ids, self.problems)
        scale = self.difficulty_scale
        difficulty = scale.of_problems(course) if scale else np.zeros(ids.len(), np.float32)
        fields = _blank(number), concepts, _blank(features), _blank(difficulty)
        return Problems(*map(torch.from_numpy, fields))


@dataclass(frozen=True)
class Histories:
    """A blank step, which pads batches, and then every step of the course."""

    course: Course
    catalogue: Problems
    """The course's problems, from row 1 on."""
    problem: NDArray[np.int64]
    """A row of the catalogue."""
    passed: NDArray[np.int64]
    features: Features
    details: Features

    @classmethod
    def of(
        cls,
        course: Course,
        target: Target,
        catalogue: Problems,
        features: Features,
        details: Features,
    ) -> "Histories":
        steps = course.steps
        problem = numbers(steps["problem"], course.problems["problem"])
        passed = steps["passed" if target == "first" else "solved"].cast(pl.Int64).to_numpy()
        return cls(
            course, catalogue, _blank(problem), _blank(passed), _blank(features), _blank(details)
        )

    def locate(self, queries: pl.DataFrame) -> pl.DataFrame:
        """Each query as numbers: `first` (the place of the student's step 0), `length` (of their
        history), `seen` and `problem`. It keeps `passed`, if it has that.
        """
        students = queries["student"].unique()
        student = rows_of(queries["student"], students)
        start, stop = (ends[student] for ends in self.course.spans(students))
        return queries.select(
            pl.col("^passed$"),
            first=start + 1,
            length=stop - start,
            seen=np.minimum(queries["seen"].to_numpy(), stop - start),
            problem=numbers(queries["problem"], self.course.problems["problem"]),
        )


def numbers(names: pl.Series, known: pl.Series | list[str]) -> NDArray[np.int64]:
    """`rows_of`, for a table whose row 0 is the blank that pads batches and stands for the new."""
    return (rows_of(names, pl.Series(known, dtype=pl.String)) + 1) % (len(known) + 1)


def _blank(rows: NDArray[T]) -> NDArray[T]:
    return np.insert(rows, 0, 0, axis=0)
