"""Each student's mastery of the concepts that concern them, now and at earlier steps.

Mastery is a mean forecast over a concept's problems, so it costs a forecast for every student,
step and problem. A large course keeps that affordable by letting fewer problems stand for each
concept, and by tracing mastery back in time only for the top of the list.
"""

from dataclasses import dataclass

import polars as pl

from passcast import insights
from passcast.course import Course
from passcast.insights.concept_mastery import SCHEMA, panel, present
from passcast.insights.past_work import tried
from passcast.insights.syllabus import prerequisites
from passcast.methods import Model
from passcast.situation import Situation

ABILITY = ""
"""The concept that every problem has."""
WEAK = 0.5
"""A student with less mastery is weak in a concept, unless their own work on it says otherwise."""
FEWEST_PROBLEMS, MOST_PROBLEMS = 3, 24
"""How many problems stand for a concept."""
FEWEST_FOR_ABILITY = 8
PRESENT_FORECASTS, PAST_FORECASTS = 200_000, 40_000
"""About how many forecasts are spent on present mastery, and on earlier steps."""
EARLIER_STEPS = 7


@dataclass(frozen=True)
class ClassMastery:
    concepts: pl.DataFrame
    """The class's figures: see `insights.reteach`. `weak` counts the weak students."""
    prerequisites: pl.DataFrame
    levels: pl.DataFrame
    """student, step, concept and mastery, where the concept may be `ABILITY`."""
    present: pl.DataFrame
    """The latest of the `levels`, with whether the student is `weak`, and with how many of the
    concept's problems they `tried`, `solved` and `passed` first time."""


def class_mastery(situation: Situation, model: Model | None, students: pl.Series) -> ClassMastery:
    """For the students in the order of the list. Without a model there is no mastery."""
    course = situation.before
    work = (
        tried(course)
        .filter(pl.col("student").is_in(students.implode()))
        .join(course.concepts, on="problem")
        .group_by("student", "concept")
        .agg(pl.sum("solved", "passed"), tried=pl.len())
    )
    levels = pl.DataFrame(schema=SCHEMA)
    if model:
        levels = _levels(model, course, _relevant_concepts(situation, work, students))
    is_latest = pl.col("step") == pl.max("step").over("student")
    has_shown_it = (2 * pl.col("passed") > pl.col("tried")) | (
        pl.col("solved") >= pl.col("tried").clip(1)
    )
    now = (
        levels.filter(is_latest, pl.col("concept") != ABILITY)
        .join(work, on=["student", "concept"], how="left")
        .fill_null(0)
        .with_columns(weak=(pl.col("mastery") < WEAK) & ~has_shown_it)
    )
    weak = now.group_by("concept").agg(pl.sum("weak"))
    concepts = insights.reteach(course, now, situation.problems)
    concepts = concepts.join(weak, on="concept", maintain_order="left")
    return ClassMastery(concepts, prerequisites(course), levels, now)


def _relevant_concepts(
    situation: Situation, work: pl.DataFrame, students: pl.Series
) -> pl.DataFrame:
    """student, step (the present one) and concept, in the order of the students.

    A concept concerns those who have tried it. It concerns everyone if most of the class has, or
    if the coming problems use it.
    """
    course = situation.before
    popular = work["concept"].value_counts().filter(2 * pl.col("count") >= students.len())
    coming = course.concepts.filter(pl.col("problem").is_in(situation.problems))
    common = pl.concat([pl.Series("concept", [ABILITY]), popular["concept"], coming["concept"]])
    everyone = students.to_frame().join(common.to_frame(), how="cross")
    pairs = pl.concat([everyone, work.select("student", "concept")]).unique()
    return present(course, students).join(pairs, on="student", maintain_order="left")


def _levels(model: Model, course: Course, relevant: pl.DataFrame) -> pl.DataFrame:
    """`ClassMastery.levels`. A concept's `panel` is the sample of problems that stands for it."""
    size = min(max(PRESENT_FORECASTS // relevant.height, FEWEST_PROBLEMS), MOST_PROBLEMS)
    everything = course.problems.select("problem", concept=pl.lit(ABILITY))
    for_ability = panel(course, everything, max(size, FEWEST_FOR_ABILITY))
    problems = pl.concat([panel(course, course.concepts, size), for_ability])
    now = relevant.join(problems, on="concept", maintain_order="left")

    cost = now.group_by("student", maintain_order=True).agg(cost=pl.col("problem").n_unique())
    traced = cost.filter(pl.col("cost").cum_sum() * EARLIER_STEPS <= PAST_FORECASTS)
    earlier = (
        now.join(traced, on="student", how="semi")
        .join(pl.select(point=pl.int_range(EARLIER_STEPS)), how="cross")
        .with_columns(pl.col("step") * pl.col("point") // EARLIER_STEPS)
        .select(now.columns)
    )
    rows = pl.concat([now, earlier]).unique()
    asked = ["student", "step", "problem"]
    queries = rows.select(asked).unique().sort(asked)
    queries = queries.with_columns(seen="step", test=pl.lit(None, pl.String))
    chances = model.forecast(course, queries)
    return (
        rows.join(chances, on=asked)
        .group_by("student", "step", "concept")
        .agg(mastery=pl.mean("probability"))
        .sort("student", "step", "concept")
    )
