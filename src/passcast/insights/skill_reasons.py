"""What a student's first submissions show of their skill, in sentences.

Each is a count, set against their classmates: a fact that the forecasts rest on, and not an account
of a model's inner workings. Absence and unsolved problems are told by `passcast.warning`.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl

from passcast.course import Course
from passcast.course.ids import known
from passcast.insights.past_work import tried
from passcast.terms import counted

MOST_REASONS = 3
NOTABLE = 1.0
"""A fact is told if it lies this many standard errors from what the classmates' record implies."""
STREAK = 3


def reasons(
    course: Course, students: Iterable[str] | None = None, coming: Iterable[str] = ()
) -> pl.DataFrame:
    """student and reasons (a list): their record, then what stands out most in it.

    The named students are the class, whose figures are for the problems that the student tried.
    At most one concept is named, from among those of the coming problems.
    """
    students = known(course, "student", students)
    done = _beside_classmates(tried(course).filter(pl.col("student").is_in(students)))
    used = course.concepts.filter(pl.col("problem").is_in(list(coming)))
    on_concepts = done.join(course.concepts.join(used, on="concept", how="semi"), on="problem")
    standout = (
        _record(on_concepts, "student", "concept")
        .filter(pl.col("problems").is_between(2, pl.col("everything") / 2))
        .sort(-pl.col("z").abs(), "concept")
        .group_by("student")
        .agg(concept=pl.struct("concept", "problems", "passes", "usual", "z").first())
    )
    records = _record(done, "student").join(standout, on="student", how="left")
    told = {row["student"]: _tell(row) for row in records.iter_rows(named=True)}
    newcomer = ["No earlier submissions to go on."]
    return pl.DataFrame(
        {"student": students, "reasons": [told.get(student, newcomer) for student in students]},
        schema={"student": pl.String, "reasons": pl.List(pl.String)},
    )


def _beside_classmates(done: pl.DataFrame) -> pl.DataFrame:
    """Adds the class's mean on each problem. It includes the student, so it is always defined."""
    return done.with_columns(
        pl.col("passed", "attempts").mean().over("problem").name.prefix("usually_"),
        everything=pl.len().over("student"),
        alone=pl.len().over("problem") == 1,
    )


def _record(done: pl.DataFrame, *key: str) -> pl.DataFrame:
    """Counts for each value of the key. `z` is the z-score of the passes, against the class."""
    passes, usual = pl.col("passed"), pl.col("usually_passed")
    passed = passes.sort_by("step")
    return done.group_by(key).agg(
        pl.col("everything").first(),
        pl.col("alone").all(),
        pl.col("attempts", "usually_attempts").mean(),
        problems=pl.len(),
        passes=passed.sum(),
        usual=usual.mean(),
        z=(passes - usual).sum() / ((usual * (1 - usual)).sum() + 0.25).sqrt(),
        last_passed=passed.last(),
        streak=passed.rle().struct.field("len").last(),
    )


def _tell(row: dict[str, Any]) -> list[str]:
    record = f"Passed {row['passes']} of {counted(row['problems'], 'problem')} first time"
    record += "." if row["alone"] else _against_class(row)
    standing_out = sorted(_facts(row), key=lambda fact: -abs(fact[0]))
    return [record, *(text for z, text in standing_out if abs(z) >= NOTABLE)][:MOST_REASONS]


def _facts(row: dict[str, Any]) -> Iterator[tuple[float, str]]:
    """Further facts, each with a rough z-score of how unusual it is."""
    own, usual = row["attempts"], row["usually_attempts"]
    if not 0.7 < own / usual < 1.3:
        yield (
            (own - usual) / usual * row["problems"] ** 0.5,
            f"Made {own:.1f} submissions a problem (class {usual:.1f}).",
        )
    if STREAK <= row["streak"] < row["problems"]:
        verb, usually = (
            ("Passed", row["usual"]) if row["last_passed"] else ("Failed", 1 - row["usual"])
        )
        yield (
            (row["streak"] * (1 - usually)) ** 0.5,
            f"{verb} the first submission on each of the last {row['streak']} problems.",
        )
    if on := row["concept"]:
        yield (
            on["z"],
            f"Passed {on['passes']} of {on['problems']} first time on {on['concept']}, "
            f"which comes up again{_against_class(on)}",
        )


def _against_class(record: dict[str, Any]) -> str:
    return f" ({record['passes'] / record['problems']:.0%}, class {record['usual']:.0%})."
