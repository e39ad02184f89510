"""What is known of a problem before anyone has tried it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from passcast.course import Course
from passcast.methods.auto.arrays import Floats, Ints, positions

MOST_CONCEPTS = 48
SERIES = 10**7
"""The room in `Catalogue.place` for one series of problems."""


@dataclass(frozen=True)
class Catalogue:
    """One row per row of `Course.problems`, and a last one for a problem that is not listed."""

    traits: Floats
    """problem, trait: standardised, and 0 where unknown. The first is the stated difficulty."""
    concepts: Floats
    """problem, concept: 0 or 1."""
    assignment: Ints
    """Its number; -1 for none."""
    place: Ints
    """Problems whose places differ by little are neighbours."""

    @cached_property
    def design(self) -> Floats:
        """The inputs of a regression on the catalogue."""
        return np.column_stack([np.ones(len(self.traits)), self.traits, self.concepts])

    @property
    def precisions(self) -> Floats:
        """The prior precision of that regression's weights."""
        return np.repeat([0.5, 10.0, 20.0], [1, self.traits.shape[1], self.concepts.shape[1]])


@dataclass(frozen=True)
class Describer:
    """Puts any course's catalogue on the scales of the fitted one."""

    concepts: list[str]
    centre: Floats
    scale: Floats

    @staticmethod
    def fit(course: Course) -> "Describer":
        counts = course.concepts.group_by("concept").len().filter(pl.col("len") > 1)
        common = counts.sort("len", "concept", descending=True).head(MOST_CONCEPTS)["concept"]
        traits = _traits(course)
        spread = traits.std().fill_null(0).to_numpy()[0]
        scale = np.divide(1, spread, out=np.zeros(len(spread)), where=spread > 1e-9)
        return Describer(common.to_list(), traits.mean().fill_null(0).to_numpy()[0], scale)

    def describe(self, course: Course) -> Catalogue:
        traits = np.nan_to_num((_traits(course).to_numpy() - self.centre) * self.scale).clip(-4, 4)
        traits = np.pad(traits, ((0, 1), (0, 0)))
        concepts = np.zeros((len(traits), len(self.concepts) + 1))
        concepts[
            positions(course.concepts["problem"], course.problems["problem"]),
            positions(course.concepts["concept"], pl.Series(self.concepts, dtype=pl.String)),
        ] = 1
        assignment = course.problems["assignment"].rank("dense").cast(pl.Int64).fill_null(-1)
        return Catalogue(
            traits=np.column_stack([traits, (traits[:, 0] ** 2 - 1) / 2 * (traits[:, 0] != 0)]),
            concepts=concepts[:, :-1],
            assignment=np.append(assignment.to_numpy(), -1),
            place=np.append(_places(course), -SERIES),
        )


def _traits(course: Course) -> pl.DataFrame:
    tests = course.tests.group_by("problem").len("tests")
    in_assignment = pl.when(pl.col("assignment").is_not_null())
    place = pl.int_range(pl.len())
    return (
        course.problems.select(
            "problem", "assignment", "difficulty", "statement", "solution", "concepts"
        )
        .join(tests, on="problem", how="left", maintain_order="left")
        .select(
            "difficulty",
            statement=pl.col("statement").str.len_chars().log1p(),
            solution=pl.col("solution").str.len_chars().log1p(),
            concepts=pl.col("concepts").str.count_matches(";").log1p(),
            tests=pl.col("tests").log1p(),
            place_in_course=in_assignment.then(place.log1p()),
            place_in_assignment=in_assignment.then(place.log1p().over("assignment")),
        )
        .cast(pl.Float64)
    )


def _places(course: Course) -> Ints:
    """In assignments, the row. Elsewhere rows come in no order, but ids such as 1234A and 1234B,
    or p17 and p18, form a series."""
    problem = pl.col("problem").str.to_lowercase()
    lettered = problem.str.extract_groups(r"^(.*\d)[-_/ ]?([a-z])\d?$").struct
    numbered = problem.str.extract_groups(r"^(.*?)([0-9]{1,6})$").struct
    series = pl.coalesce(lettered[0], numbered[0], problem + "$").rank("dense").cast(pl.Int64)
    index = pl.coalesce(lettered[1].str.to_integer(base=36), numbered[1].str.to_integer(), 0)
    place = pl.when(pl.col("assignment").is_null()).then(series * SERIES + index)
    return course.problems.select(place.otherwise(pl.int_range(pl.len()))).to_series().to_numpy()
