"""What to practise next."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from passcast.concepts import Graph
from passcast.course import Course
from passcast.errors import UserError
from passcast.insights.knowledge import (
    batches,
    forecast_all,
    mean_by_concept,
    prerequisites,
    present,
)
from passcast.insights.work import known, tried
from passcast.methods import Model

NEAR = 0.1
"""A forecast this close to the chosen chance counts as near it."""
MASTERED = 0.7
GOALS = {"first": "passing first time", "solved": "solving it"}
SCHEMA = {
    "student": pl.String(),
    "rank": pl.Int64(),
    "problem": pl.String(),
    "title": pl.String(),
    "probability": pl.Float64(),
    "concept": pl.String(),
    "mastery": pl.Float64(),
    "reason": pl.String(),
}


def recommend(
    model: Model,
    course: Course,
    students: Iterable[str] | None = None,
    *,
    chance: float = 0.7,
    count: int = 5,
    problems: Iterable[str] | None = None,
    graph: Graph | None = None,
) -> pl.DataFrame:
    """Up to `count` untried problems for each student, from among `problems`, with reasons.

    Problems near `chance` come first, and among them the student's weakest concepts take turns.
    A prerequisite is in place if the student solved half of what they tried on it, or has
    mastered it. Problems that lack one are offered only when no other is left.
    """
    if not 0 < chance < 1 or count < 1:
        raise UserError("The chance must lie between 0 and 1, and the count must be 1 or more.")
    offered = pl.col("problem").is_in(known(course, "problem", problems))
    needs, done = prerequisites(course, graph), tried(course)
    parts = [pl.DataFrame(schema=SCHEMA)]
    for batch in batches(present(course, students), course.problems.height, "Recommending"):
        forecasts = forecast_all(model, course, batch, course.problems["problem"])
        untried = forecasts.filter(offered).join(done, on=["student", "problem"], how="anti")
        standing = _standing(course, mean_by_concept(forecasts, course.concepts), done, needs)
        best = _ranked(course, untried, standing, chance).filter(pl.col("rank") <= count)
        best = batch.join(best, on="student", maintain_order="left_right").join(
            course.problems.select("problem", "title"), on="problem", maintain_order="left"
        )
        why = [_reason(row, GOALS[model.target]) for row in best.iter_rows(named=True)]
        parts.append(best.with_columns(reason=pl.Series(why, dtype=pl.String)).select(*SCHEMA))
    return pl.concat(parts)


def _standing(
    course: Course, levels: pl.DataFrame, done: pl.DataFrame, needs: pl.DataFrame
) -> pl.DataFrame:
    """Per student and concept: mastery, its place from the weakest, and a missing prerequisite."""
    key = ["student", "concept"]
    record = (
        done.join(levels, on="student", how="semi")
        .join(course.concepts, on="problem")
        .group_by(key)
        .agg(solved=pl.col("solved").mean())
    )
    shaky = levels.join(record, on=key, how="left").filter(
        pl.col("mastery") < MASTERED, pl.col("solved").fill_null(0) < 0.5
    )
    missing = (
        needs.join(shaky.select("student", prerequisite="concept"), on="prerequisite")
        .group_by(key)
        .agg(missing=pl.col("prerequisite").min())
    )
    return levels.join(missing, on=key, how="left").with_columns(
        place=pl.col("mastery").rank("min").over("student"),
        concepts=pl.len().over("student"),
        builds=pl.col("concept").is_in(needs["concept"].implode()),
    )


def _ranked(
    course: Course, untried: pl.DataFrame, standing: pl.DataFrame, chance: float
) -> pl.DataFrame:
    """The candidates in order, each with its weakest concept."""
    key = ["student", "problem"]
    weakest = (
        untried.select(key)
        .join(course.concepts, on="problem")
        .join(standing.drop("step"), on=["student", "concept"])
        .sort("mastery", "concept")
        .group_by(key)
        .agg(pl.exclude("missing").first(), pl.col("missing").min())
    )
    ready, gap = pl.col("missing").is_null(), (pl.col("probability") - chance).abs()
    return (
        untried.join(weakest, on=key, how="left")
        .filter(ready | ~ready.any().over("student"))
        .sort(gap, "problem")
        .with_columns(turn=pl.int_range(pl.len()).over("student", "concept"))
        .sort(gap.clip(NEAR), pl.col("concept").is_null(), "turn", "mastery", gap, "problem")
        .with_columns(rank=pl.int_range(1, pl.len() + 1).over("student"))
    )


def _reason(row: dict[str, Any], goal: str) -> str:
    said = [f"The chance of {goal} is {row['probability']:.0%}."]
    if row["concept"]:
        said.append(
            f"It works on {row['concept']} (mastery {row['mastery']:.0%}, "
            f"number {row['place']} of {row['concepts']} from the weakest)."
        )
    if row["missing"]:
        said.append(f"Revise {row['missing']} first: no untried problem has its prerequisites met.")
    elif row["builds"]:
        said.append("Its prerequisites are in place.")
    return " ".join(said)
