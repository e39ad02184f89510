"""A report as one HTML file.

Templates write the views of fixed size. The heatmap and the students' pages grow with the class,
so scripts draw them on demand from the embedded `payload`.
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
from passcast.report import graph, markup, payload
from passcast.report.chances import IS_WHOLE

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
    programs = payload.programs(report)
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
        payload=payload.data(report, programs),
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
