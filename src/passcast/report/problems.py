"""Problems and their tests, as the page names and shows them."""

import polars as pl

from passcast.course import Course
from passcast.course.schema import TEST_VALUES
from passcast.course.test_names import with_labels
from passcast.report.backtest import takers
from passcast.situation import Situation

MOST_OTHERS = 40
"""Beside its own problems, a report looks into this many for bugs and faulty tests."""
LONGEST_CELL = 32_000
"""A test's values are cut here, just short of the most that a spreadsheet's cell can hold."""


def examined_problems(situation: Situation) -> pl.DataFrame:
    """The report's own problems, which are `coming`, then the most tried of the others.

    The further columns are title, statement, language, takers (as the forecasts knew them) and
    earlier_takers (those of them who are not in the class).
    """
    course = situation.course
    tries = course.steps.filter(~pl.col("problem").is_in(situation.problems))["problem"]
    most_tried = tries.value_counts().sort("count", "problem", descending=True).head(MOST_OTHERS)
    others = course.problems.join(most_tried, on="problem", how="semi", maintain_order="left")
    counts = takers(situation.before, [*situation.problems, *others["problem"]])
    classmates = situation.before.steps.filter(pl.col("student").is_in(situation.students))
    begun = classmates.group_by("problem").agg(begun=pl.n_unique("student"))
    about = course.problems.select("problem", "statement", "language")
    return (
        pl.DataFrame({"problem": counts.keys(), "takers": counts.values()})
        .join(titles(course), on="problem", maintain_order="left")
        .join(about, on="problem", maintain_order="left")
        .join(begun, on="problem", how="left", maintain_order="left")
        .with_columns(
            coming=pl.col("problem").is_in(situation.problems),
            earlier_takers=pl.col("takers") - pl.col("begun").fill_null(0),
        )
        .drop("begun")
    )


def titles(course: Course) -> pl.DataFrame:
    """problem and title, where a title that several problems share is told apart by the id."""
    title = pl.col("title").fill_null(pl.col("problem"))
    apart = pl.format("{} ({})", title, "problem")
    return course.problems.select(
        "problem", title=pl.when(title.is_duplicated()).then(apart).otherwise(title)
    )


def with_test_values(rows: pl.DataFrame, course: Course) -> pl.DataFrame:
    """Rows of problem and test, with `label`, `hidden`, the `TEST_VALUES`, and those as two texts.

    `given` is what the test does, and `wanted` what must come of it. A test of a test file has
    only its name.
    """
    tests = (
        with_labels(course.tests)
        .join(rows, on=["problem", "test"], how="semi")
        .select("problem", "test", "label", "hidden", pl.col(TEST_VALUES).str.head(LONGEST_CELL))
        .with_columns(
            given=_lines(pl.col("call"), pl.col("input")),
            wanted=_lines(
                pl.col("expected"), "raises " + pl.col("raises"), "prints " + pl.col("prints")
            ),
        )
    )
    return rows.join(tests, on=["problem", "test"], how="left", maintain_order="left")


def _lines(*texts: pl.Expr) -> pl.Expr:
    """Those of the texts that there are, one below the other; null if there is none."""
    joined = pl.concat_str(texts, separator="\n", ignore_nulls=True)
    return pl.when(pl.coalesce(texts).is_not_null()).then(joined)
