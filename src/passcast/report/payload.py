"""The data that the page's scripts draw from, kept small. Chances are in percent."""

from typing import TYPE_CHECKING, Any

import polars as pl

from passcast.report.chances import IS_WHOLE
from passcast.report.markup import LONGEST_VALUE
from passcast.report.people import ABILITY

if TYPE_CHECKING:
    from passcast.report.contents import Report


def programs(report: "Report") -> pl.DataFrame:
    """The distinct forecast programs, numbered."""
    written = report.forecasts.filter(pl.col("code").str.strip_chars() != "")
    return written["problem", "code"].unique(maintain_order=True).with_row_index("program")


def data(report: "Report", numbered: pl.DataFrame) -> dict[str, Any]:
    students = report.students.with_columns(_percent("first"), _percent("solved"))
    for table in (_cells(report, numbered), _history(report.history), _mastery(report.mastery)):
        students = students.join(table, on="student", how="left", maintain_order="left")
    titles = report.problems["problem", "title"]
    items = report.items.join(titles, on="problem", maintain_order="left")
    brief = pl.col("input", "expected").str.replace(f"(?s)^(.{{{LONGEST_VALUE}}}).+", "${1}…")
    ability = report.mastery.filter(concept=ABILITY).group_by("student").agg(pl.last("mastery"))
    median = ability.select(_percent("mastery").median()).item()
    return {
        "items": items.select("title", "test", brief, "hidden").to_dicts(),
        "students": students.to_dicts(),
        "titles": report.history["title"].unique().sort().to_list(),
        "concepts": report.mastery["concept"].unique().sort().to_list(),
        "median": median if ability.height == students.height else None,
    }


def _cells(report: "Report", numbered: pl.DataFrame) -> pl.DataFrame:
    """Per student: `chances` and `outcomes` by item, `solving` and `programs` by problem."""
    return (
        report.items.select("problem", "test")
        .join(report.forecasts, on=["problem", "test"], nulls_equal=True, maintain_order="left")
        .join(numbered, on=["problem", "code"], how="left", maintain_order="left")
        .group_by("student")
        .agg(
            chances=_percent("probability"),
            outcomes=_digits(pl.col("passed")),
            solving=_percent("solving").filter(IS_WHOLE),
            programs=pl.col("program").filter(IS_WHOLE),
        )
    )


def _history(history: pl.DataFrame) -> pl.DataFrame:
    """Per student, by step: its place among the sorted `titles`, and its `attempts`."""
    attempts = pl.col("passed").list.eval(_digits(pl.element())).list.first()
    steps = history.select("student", titles=pl.col("title").rank("dense") - 1, attempts=attempts)
    return steps.group_by("student").agg("titles", "attempts")


def _mastery(mastery: pl.DataFrame) -> pl.DataFrame:
    """Per student: `steps`, and `mastery` by sorted concept and step."""
    return (
        mastery.sort("concept", "step")
        .group_by("student", "concept", maintain_order=True)
        .agg("step", _percent("mastery"))
        .group_by("student")
        .agg("mastery", steps=pl.col("step").first())
    )


def _digits(passed: pl.Expr) -> pl.Expr:
    """Outcomes as one string: 1 for a pass, 0 for a failure and a space for none."""
    return passed.cast(pl.Int8).cast(pl.String).fill_null(" ").str.join()


def _percent(column: str) -> pl.Expr:
    return (pl.col(column) * 100).round().clip(1, 99).cast(pl.Int64)
