"""Who will try a problem. A pass rate counts only those who do."""

import polars as pl

from passcast.course import Course
from passcast.situation import begun_assignments, is_self_paced, positions, problems_of


def with_turnout(chances: pl.DataFrame, course: Course, students: list[str]) -> pl.DataFrame:
    """Rows of student and problem, with `turnout`: the chance that the student tries the problem.

    That is the share of the class's previous assignment that they tried, shrunk towards the
    class's share as if by one more problem. Without such an assignment, everyone counts in full.
    """
    problems = chances["problem"].unique().to_list()
    earlier = course.assignments[: min(positions(course, problems), default=None)]
    done = [name for name in begun_assignments(course, students) if name in earlier]
    if not done or is_self_paced(course, students, problems):
        return chances.with_columns(turnout=pl.lit(1.0))

    previous = problems_of(course, done[-1:])
    work = course.steps.filter(
        pl.col("student").is_in(students), pl.col("problem").is_in(previous), ~pl.col("revisit")
    )
    size = work["problem"].n_unique()
    share_of_class = work.height / (len(students) * size)
    tried = work.group_by("student").len("tried")
    return (
        chances.join(tried, on="student", how="left", maintain_order="left")
        .with_columns(turnout=(pl.col("tried").fill_null(0) + share_of_class) / (size + 1))
        .drop("tried")
    )
