"""A report as one HTML file.

Templates write the views of fixed size. Those that grow with the class (the list, the heatmap and
the pages of students, concepts and submissions) are drawn on demand by the scripts in `static`,
from the embedded `payload`.
"""

import base64
import hashlib
from importlib.resources import files
from pathlib import Path
from typing import Any

import polars as pl
from markupsafe import Markup

from passcast.course.schema import TEST_VALUES
from passcast.evaluation.metrics import SMALLEST_GROUP
from passcast.insights.auditing import FEWEST_WRONG
from passcast.pages import PageKind, templates_of
from passcast.report import markup
from passcast.report.contents import Contents
from passcast.report.forecasts import overall_means
from passcast.report.graph_layout import lay_out
from passcast.report.mastery import WEAK
from passcast.report.models import IS_WHOLE
from passcast.report.payload import forecast_programs, payload
from passcast.terms import counted
from passcast.warning import KINDS

PAGE = PageKind("a passcast report", ".* · passcast")
STYLES = ("base", "tables", "views", "bugs", "checks", "print")
SCRIPTS = (
    *("elements", "memory", "csv", "tables"),
    *("class", "heatmap", "student", "failure", "progress"),
    *("concept", "submission", "router"),
)
SHORTEST_LIST, LONGEST_LIST = 6, 200
"""How many students the overview's table holds."""
SECURE = 0.8
"""A concept with this much mastery needs no reteaching."""


class Report(Contents):
    """A report's contents, which can write themselves as a page."""

    def html(self) -> str:
        """One self-contained page."""
        templates = templates_of("passcast.report", counted, *markup.FILTERS)
        templates.globals |= _lookups(self)
        style, script = bundle(STYLES, "css"), bundle(SCRIPTS, "js")
        programs = forecast_programs(self)
        return templates.get_template("page.html").render(
            style=style,
            script=script,
            digests={"style": _digest(style), "script": _digest(script)},
            programs=programs.rows(),
            payload=payload(self, programs),
            **_tables(self),
        )

    def save(self, path: Path | str) -> None:
        PAGE.write(Path(path), self.html())


def _lookups(report: Contents) -> dict[str, Any]:
    """What every template and macro can use. `index` is a row's place, which links refer to."""

    def by_id(table: pl.DataFrame, key: str) -> dict[Any, dict[str, Any]]:
        return {row[key]: row for row in table.with_row_index("index").to_dicts()}

    return {
        "report": report,
        "heading": report.heading,
        "problems": by_id(report.problems, "problem"),
        "students": by_id(report.students, "student"),
        "concepts": by_id(report.mastery.concepts, "concept"),
        "submissions": by_id(report.submissions, "row"),
        "chances_are_doubtful": any(
            item.claim == "students" and item.reliance in ("guess", "unchecked")
            for item in report.advice
        ),
        "kinds": KINDS,
        "verdict_words": markup.VERDICT_WORDS,
        "test_values": list(TEST_VALUES),
        "limits": {"group": SMALLEST_GROUP, "weak": WEAK, "wrong": FEWEST_WRONG},
    }


def _tables(report: Contents) -> dict[str, Any]:
    """The rows that the written views show, each in its order."""
    concepts = report.mastery.concepts
    problems = report.problems.select("problem", "title", "takers", "earlier_takers")
    items = report.items.join(problems, on="problem", maintain_order="left")
    hardest_first = pl.col("observed" if report.heading.looking_back else "probability")
    worst_first = [~pl.col("broken"), pl.col("advice") != "mend", pl.col("advice") != "delete"]
    twins = report.audit.select("problem", same_as="test", twin_label="label")
    audit = report.audit.join(twins, on=["problem", "same_as"], how="left", maintain_order="left")
    return {
        "overall": overall_means(report.items, report.level, report.heading.looking_back),
        "shortlist": _shortlist(report.students),
        "wholes": items.filter(IS_WHOLE),
        "hardest": items.filter(~IS_WHOLE, hardest_first.is_not_null()).sort(
            hardest_first, maintain_order=True
        ),
        "audited": audit.sort(worst_first, maintain_order=True),
        "audit_totals": _audit_totals(report.audit),
        "drawing": lay_out(concepts["concept"].to_list(), report.mastery.prerequisites),
        "worth_reteaching": concepts.filter("met", pl.col("mastery") < SECURE).head(3).to_dicts(),
    }


def _shortlist(students: pl.DataFrame) -> pl.DataFrame:
    """Those whom the early warning names, or else the top tenth, as far as there is room."""
    ranked = students.drop_nulls("rank")
    has_early_warning = not ranked["named"].has_nulls()
    if not has_early_warning:
        return ranked.head(min(max(ranked.height // 10, SHORTEST_LIST), LONGEST_LIST))
    return ranked.filter("named").head(LONGEST_LIST)


def _audit_totals(audit: pl.DataFrame) -> pl.DataFrame:
    counts = {name: (pl.col("advice") == name).sum() for name in ("mend", "delete", "keep")}
    return audit.group_by("problem", maintain_order=True).agg(
        tests=pl.len(), **counts, essential=pl.sum("essential")
    )


def bundle(names: tuple[str, ...], ending: str) -> Markup:
    """These files of the folder `static`, as one text."""
    folder = files("passcast.report") / "static"
    return Markup(
        "\n".join((folder / f"{name}.{ending}").read_text(encoding="utf-8") for name in names)
    )


def _digest(text: str) -> str:
    """The browser runs only the style and the script that have these digests."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
