"""The class: who to offer help first, and what each student's page shows."""

import polars as pl

from passcast import insights
from passcast.course import Course
from passcast.insights.knowledge import mastery_at, panel, present
from passcast.insights.work import tried
from passcast.methods import Model
from passcast.report.chances import IS_WHOLE
from passcast.report.situation import Situation
from passcast.terms import Target

MOST_DETAILED = 2000
"""Further down the list, a student's page has their forecast and reasons only."""
MOST_CELLS = 300_000
"""Figures of mastery over time in one report; likewise a fifth as many past steps."""
MOST_QUERIES = 1_500_000
ABILITY = ""
"""The concept that every problem has."""


def ranked_students(situation: Situation, forecasts: pl.DataFrame, by: Target) -> pl.DataFrame:
    """student, name, both chances, reasons, and what they have done of these problems so far."""
    chances = (
        forecasts.filter(IS_WHOLE)
        .group_by("student")
        .agg(first=pl.col("probability").mean(), solved=pl.col("solving").mean())
    )
    so_far = (
        tried(situation.course)
        .filter(pl.col("problem").is_in(situation.problems))
        .group_by("student")
        .agg(
            tried=pl.len(),
            outcome=pl.format(
                "Tried {}, passed {} first time, solved {}.",
                pl.len(),
                pl.sum("passed"),
                pl.sum("solved"),
            ),
        )
    )
    return (
        insights.reasons(situation.before, situation.students, situation.problems)
        .join(situation.course.students.select("student", "name"), on="student")
        .join(chances, on="student", how="left")
        .join(so_far, on="student", how="left")
        .with_columns(
            pl.col("name").fill_null(pl.col("student")),
            pl.col("tried").fill_null(0),
            pl.col("outcome").fill_null("Nothing submitted."),
        )
        .sort(pl.col(by).round(9), "student", nulls_last=True)
        .select("student", "name", "first", "solved", "tried", "outcome", "reasons")
    )


def histories(course: Course, students: pl.Series) -> pl.DataFrame:
    """The latest steps of each student: student, step, title and whether each attempt `passed`."""
    detailed = students.head(MOST_DETAILED)
    latest = min(MOST_CELLS // 5 // detailed.len(), 100)
    return (
        course.attempts.filter(pl.col("student").is_in(detailed.implode()))
        .filter(pl.col("step") > pl.col("step").max().over("student") - latest)
        .join(titles(course), on="problem", maintain_order="left")
        .group_by("student", "step", "title", maintain_order=True)
        .agg("passed")
    )


def titles(course: Course) -> pl.DataFrame:
    """problem and title, where a title that several problems share is told apart by the id."""
    title = pl.col("title").fill_null(pl.col("problem"))
    apart = pl.format("{} ({})", title, "problem")
    return course.problems.select(
        "problem", title=pl.when(title.is_duplicated()).then(apart).otherwise(title)
    )


def mastery_over_time(model: Model, course: Course, students: pl.Series) -> pl.DataFrame:
    """`mastery` at evenly spaced steps up to the present. `ABILITY` is among the concepts."""
    everything = course.problems.select("problem", concept=pl.lit(ABILITY))
    concepts = course.concepts["concept"].n_unique() + 1
    detailed = min(students.len(), MOST_DETAILED)
    points = min(max(MOST_CELLS // (detailed * concepts), 4), 21)
    now = present(course, students)
    shares = pl.int_range(points, eager=True).alias("point").to_frame()
    earlier = (
        now.head(detailed)
        .join(shares, how="cross")
        .select("student", pl.col("step") * pl.col("point") // (points - 1))
    )
    moments = pl.concat([now, earlier]).unique().sort("student", "step")
    sample = min(max(MOST_QUERIES // (moments.height * concepts), 3), 40)
    problems = pl.concat([panel(course, course.concepts, sample), panel(course, everything, 40)])
    return mastery_at(model, course, moments, problems)
