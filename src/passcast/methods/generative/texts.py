"""The text that a language model sees of problems, tests and programs."""

import polars as pl

from passcast.course import Course
from passcast.syntax import strip_comments, with_languages


def prompts_of(course: Course, problems: pl.Series) -> pl.DataFrame:
    """Each problem's `statement`, and the `cue` after it that asks for a program."""
    cue = pl.concat_str("language", pl.lit("code"), "entry", separator=" ", ignore_nulls=True)
    return (
        problems.to_frame("problem")
        .join(course.problems, on="problem", how="left", maintain_order="left")
        .select(
            "problem",
            statement=pl.coalesce("statement", "title", "problem"),
            cue=pl.format("\n\n{}:\n", cue),
        )
    )


def programs_of(course: Course, steps: pl.DataFrame) -> pl.Series:
    """The steps' code, without blank lines, or comments, which is where people write names."""
    rows = with_languages(steps, course).select("code", "language").iter_rows()
    return pl.Series(
        [code and _tidy(strip_comments(code, name)) for code, name in rows], dtype=pl.String
    )


def describe_tests(course: Course, items: pl.DataFrame, with_problem: bool) -> pl.Series:
    """Each item's input and expected value, else its name; perhaps after its statement."""
    described = items.join(course.tests, on=["problem", "test"], how="left", maintain_order="left")
    described = described.join(course.problems, on="problem", how="left", maintain_order="left")
    test = pl.coalesce(pl.col("input") + " " + pl.col("expected"), "test", pl.lit("all tests"))
    parts = [pl.col("statement"), test] if with_problem else [test]
    return described.select(pl.concat_str(parts, separator=" ", ignore_nulls=True)).to_series()


def _tidy(code: str) -> str:
    return "\n".join(line.rstrip() for line in code.splitlines() if line.strip())
