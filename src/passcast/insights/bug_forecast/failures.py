"""The failing first programs that a bug forecast learns from."""

from dataclasses import dataclass

import polars as pl

from passcast.course import Course
from passcast.insights.bug_forecast.likeness import Likeness
from passcast.insights.diagnoses import first_programs
from passcast.repairs import UNNAMED

BUG = ["key", "heading", "category"]
FEW_FAILURES = 10
"""A problem with fewer failing programs counts as new."""


@dataclass(frozen=True)
class Failures:
    programs: pl.DataFrame
    """student, problem and step, for each failing first program, with or without a named bug."""
    bugs: pl.DataFrame
    """The same columns with those of `BUG`, once for each named bug of a program."""
    likeness: Likeness
    """Of the course's problems."""

    @classmethod
    def of(cls, course: Course, diagnoses: pl.DataFrame) -> "Failures":
        """The course's failures on the problems that `diagnoses` has repairs for.

        A bug is looked up by its program's code, so the diagnoses may be of a larger course, and
        tell nothing of work that this one lacks.
        """
        repaired = diagnoses.filter(pl.col("category") != "symptom")
        named = repaired.filter(~pl.col("category").is_in(UNNAMED)).unique(
            ["problem", "code", "key"], keep="first", maintain_order=True
        )
        failing = first_programs(course.attempts).filter(
            ~pl.col("passed"), pl.col("problem").is_in(repaired["problem"].implode())
        )
        bugs = failing.join(
            named.select("problem", "code", *BUG), on=["problem", "code"], maintain_order="left"
        )
        program = ["student", "problem", "step"]
        return cls(failing.select(program), bugs.select(*program, *BUG), Likeness(course))

    def are_few(self, problem: str) -> bool:
        return self.programs.filter(problem=problem).height < FEW_FAILURES

    def where(self, condition: pl.Expr) -> "Failures":
        """Those that meet a condition on student, problem or step."""
        return Failures(self.programs.filter(condition), self.bugs.filter(condition), self.likeness)
