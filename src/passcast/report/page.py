"""A report as one HTML file.

Templates write the views of fixed size. The heatmap and the students' pages grow with the class,
so scripts draw them on demand from the data that `_payload` embeds.
"""

import base64
import hashlib
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from passcast.evaluation.metrics import SMALLEST_GROUP
from passcast.insights.reasons import counted
from passcast.report import graph, markup
from passcast.report.chances import IS_WHOLE
from passcast.report.people import ABILITY

if TYPE_CHECKING:
    from passcast.report.contents import Report

STYLES = ("base", "tables", "views", "print")
SCRIPTS = ("elements", "tables", "students", "heatmap", "student", "progress", "router")
MOST_TESTS, MOST_TESTS_EACH = 8, 3
SECURE = 0.8
"""A concept with this much mastery needs no reteaching."""


def render(report: "Report") -> str:
    environment = Environment(
        loader=PackageLoader("passcast.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    filters = (markup.chance, markup.clipped, markup.highlighted, markup.highlighted_diff)
    for function in (*filters, markup.percent, markup.shade, counted):
        environment.filters[function.__name__] = function
    problems = {p["problem"]: p for p in report.problems.with_row_index("index").to_dicts()}
    students = {s["student"]: s for s in report.students.with_row_index("index").to_dicts()}
    environment.globals |= {"report": report, "problems": problems, "students": students}
    style, script = _bundle(STYLES, "css"), _bundle(SCRIPTS, "js")
    programs = _programs(report)
    return environment.get_template("page.html").render(
        heading=report.heading,
        style=style,
        script=script,
        policy=(
            f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
            "img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
        ),
        wholes=report.items.filter(IS_WHOLE).to_dicts(),
        hardest=_hardest_tests(report.items),
        overall=_overall(report),
        drawing=report.concepts.height
        and graph.draw(report.concepts["concept"].to_list(), report.prerequisites),
        worth_reteaching=report.concepts.filter("met", pl.col("mastery") < SECURE)
        .head(3)
        .to_dicts(),
        smallest_group=SMALLEST_GROUP,
        programs=programs.rows(),
        payload=_payload(report, programs),
    )


def _bundle(names: tuple[str, ...], ending: str) -> Markup:
    folder = files("passcast.report") / "static"
    return Markup(
        "\n".join((folder / f"{name}.{ending}").read_text(encoding="utf-8") for name in names)
    )


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _overall(report: "Report") -> dict[str, float | None]:
    """The means over problems; looking back, over first submissions."""
    weight = pl.col("begun") if report.heading.looking_back else pl.lit(1)
    means = (
        ((column * weight).sum() / (column.is_not_null() * weight).sum()).fill_nan(None)
        for column in map(pl.col, ("probability", "solving", "observed"))
    )
    return report.items.filter(IS_WHOLE).select(means).row(0, named=True)


def _hardest_tests(items: pl.DataFrame) -> list[dict[str, Any]]:
    """By the forecast, or without one by what happened. No one problem fills the list."""
    each = max(MOST_TESTS_EACH, MOST_TESTS // items["problem"].n_unique())
    return (
        items.filter(~IS_WHOLE)
        .sort(pl.coalesce("probability", "observed"), nulls_last=True, maintain_order=True)
        .filter(pl.int_range(pl.len()).over("problem") < each)
        .head(MOST_TESTS)
        .to_dicts()
    )


def _programs(report: "Report") -> pl.DataFrame:
    """The distinct forecast programs, numbered."""
    written = report.forecasts.filter(pl.col("code").str.strip_chars() != "")
    return written["problem", "code"].unique(maintain_order=True).with_row_index("program")


def _payload(report: "Report", programs: pl.DataFrame) -> dict[str, Any]:
    """The items, and for each student lists that run parallel to them or to the student's steps."""
    items = report.items.join(
        report.problems["problem", "title"], on="problem", maintain_order="left"
    )
    cells = (
        items.select("problem", "test")
        .join(report.forecasts, on=["problem", "test"], nulls_equal=True, maintain_order="left")
        .join(programs, on=["problem", "code"], how="left", maintain_order="left")
        .group_by("student")
        .agg(
            chances=_hundredths("probability"),
            outcomes=pl.col("passed").cast(pl.Int8).cast(pl.String).fill_null(" ").str.join(),
            solving=_hundredths("solving").filter(IS_WHOLE),
            programs=pl.col("program").filter(IS_WHOLE),
        )
    )
    titles = report.history["title"].unique().sort()
    steps = report.history.select(
        "student",
        title=pl.col("title").rank("dense") - 1,
        outcomes=pl.col("passed").cast(pl.List(pl.Int8)).cast(pl.List(pl.String)).list.join(""),
    )
    history = steps.group_by("student").agg(titles="title", attempts="outcomes")
    mastery = (
        report.mastery.sort("concept", "step")
        .group_by("student", "concept", maintain_order=True)
        .agg("step", _hundredths("mastery"))
        .group_by("student")
        .agg("mastery", steps=pl.col("step").first())
    )
    students = report.students.with_columns(_hundredths("first"), _hundredths("solved"))
    for table in (cells, history, mastery):
        students = students.join(table, on="student", how="left", maintain_order="left")
    brief = pl.col("input", "expected").str.replace(r"(?s)^(.{240}).+", "${1}…")
    ability = report.mastery.filter(concept=ABILITY).group_by("student").agg(pl.last("mastery"))
    return {
        "median": ability.select(_hundredths("mastery").median()).item()
        if ability.height == students.height
        else None,
        "items": items.select("title", "test", brief, "hidden").to_dicts(),
        "students": students.to_dicts(),
        "titles": titles.to_list(),
        "concepts": report.mastery["concept"].unique().sort().to_list(),
    }


def _hundredths(column: str) -> pl.Expr:
    return (pl.col(column) * 100).round().clip(1, 99).cast(pl.Int64)
