"""A study's results as Markdown, LaTeX and CSV, with what is needed to repeat them."""

import json
import os
import platform
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import polars as pl

from passcast.course import write_table
from passcast.evaluation.studies.study import EQUAL_TERMS, Study
from passcast.methods.registry import PLUGIN_GROUP
from passcast.storage import check_output_folder, output_folder

KIND = "a benchmark's results"
MARKDOWN, LATEX, CSV, RECORD = FILES = ["tables.md", "tables.tex", "scores.csv", "run.json"]
LIBRARIES = {"passcast", "numpy", "scipy", "polars", "torch", "transformers", "peft", "tokenizers"}
HEADINGS = {
    "auc": "AUC",
    "within_item_auc": "Within-item AUC",
    "problem_auc": "Problem AUC",
    "problem_within_item_auc": "Within-problem AUC",
    "f1": "F1",
    "codebleu": "CodeBLEU",
}
LOWER_IS_BETTER = {"log_loss", "problem_log_loss", "calibration_error"}
LATEX_ESCAPES = {
    "\\": r"\textbackslash{}",
    "~": r"\~{}",
    "^": r"\^{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
}

Cells = list[list[str]]


@dataclass(frozen=True)
class Results:
    scores: pl.DataFrame
    """A row for each course, method and metric."""
    study: Study
    record: dict[str, Any]
    """The versions, the study, each course's fingerprint and every setting of every fit."""

    def markdown(self) -> str:
        parts = []
        for title, (header, *rows) in self._tables():
            lines = [header, ["---"] * len(header), *rows]
            table = (f"| {' | '.join(map(_for_markdown, line))} |" for line in lines)
            parts += [f"**{title}**", "\n".join(table)]
        return "\n\n".join([*parts, self._caption()]) + "\n"

    def latex(self) -> str:
        """The same tables. They need the booktabs package."""
        lines = []
        for title, cells in self._tables():
            # The braces keep a row that starts with [ or * from being an argument of the \\ above.
            header, *rows = ("{}" + " & ".join(map(_for_latex, row)) + r" \\" for row in cells)
            lines += [
                r"\begin{table*}\centering\small",
                rf"\caption{{{_for_latex(f'{title}. {self._caption()}')}}}",
                rf"\begin{{tabular}}{{l{'r' * (len(cells[0]) - 1)}}}",
                *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
                r"\end{tabular}",
                r"\end{table*}",
            ]
        return "\n".join(lines) + "\n"

    def save(self, folder: Path | str) -> None:
        with output_folder(Path(folder), KIND) as draft:
            write_table(self.scores, draft / CSV)
            (draft / MARKDOWN).write_text(self.markdown(), encoding="utf-8")
            (draft / LATEX).write_text(self.latex(), encoding="utf-8")
            (draft / RECORD).write_text(json.dumps(self.record, indent=1), encoding="utf-8")

    def _tables(self) -> Iterator[tuple[str, Cells]]:
        if len(self.study.course) > 1:
            yield from self._overview()
        yield from self._by_course()

    def _overview(self) -> Iterator[tuple[str, Cells]]:
        """The first metric for every method and course, and each course's best other method."""
        metric, reference = self.study.metrics[0], self.study.reference_title
        scores = self.scores.filter(metric=metric).drop_nulls("value")
        courses = [course.title for course in self.study.course]
        lines = scores.rows_by_key(["method", "course"], named=True, unique=True)
        titles = (m.title + ending for m in self.study.method for ending in ("", EQUAL_TERMS))
        rows = [
            [title, *(_cell(lines.get((title, course), {}), "value") for course in courses)]
            for title in titles
        ]
        yield _heading(metric), [["Method", *courses], *(row for row in rows if any(row[1:]))]
        others = scores.filter(pl.col("method") != reference)
        ranked = others.sort("value", descending=metric not in LOWER_IS_BETTER, maintain_order=True)
        best = ranked.unique("course", keep="first").rows_by_key("course", named=True, unique=True)
        rows = [
            [
                course,
                best[course]["method"],
                _cell(best[course], "value"),
                _difference(best[course]),
            ]
            for course in courses
            if course in best
        ]
        header = ["Course", "Method", _heading(metric), f"Difference from {reference}"]
        yield f"The best method other than {reference}", [header, *rows]

    def _by_course(self) -> Iterator[tuple[str, Cells]]:
        """The first metric has its interval and its difference from the reference."""
        study = self.study
        first, *others = study.metrics
        header = ["Method", _heading(first), f"Difference from {study.reference_title}"]
        header += ["SD over seeds"] * (study.seeds > 1) + [_heading(name) for name in others]
        for (course,), scores in self.scores.group_by("course", maintain_order=True):
            cells = [header]
            for (method,), own in scores.group_by("method", maintain_order=True):
                lines = own.rows_by_key("metric", named=True, unique=True)
                main = lines.get(first, {})
                cells.append(
                    [
                        method,
                        _cell(main, "value", "low", "high"),
                        "" if method == study.reference_title else _difference(main),
                        *[_cell(main, "seed_sd")] * (study.seeds > 1),
                        *(_cell(lines.get(name, {}), "value") for name in others),
                    ]
                )
            yield course, cells

    def _caption(self) -> str:
        sentences = [
            "Brackets hold 95% intervals from resampling students. Differences are paired."
        ]
        if self.study.seeds > 1:
            sentences.append(f"Each figure is the mean over {self.study.seeds} seeds.")
        tuned = [method for method in self.study.method if method.candidates is not None]
        if tuned:
            budget = len(self.study.candidates_of(tuned[0]))
            names = ", ".join(method.title for method in tuned)
            sentences.append(f"These were each tuned among {budget} settings: {names}.")
        return " ".join(sentences)


def check_results_folder(folder: Path) -> None:
    """Refuse, before a long run, a folder in which the results would replace the user's files."""
    check_output_folder(folder, KIND, FILES)


def environment() -> dict[str, Any]:
    """The machine, and the versions of the libraries and plug-ins that decide a figure."""
    versions = {
        package.name: package.version
        for package in distributions()
        if package.name in LIBRARIES or package.entry_points.select(group=PLUGIN_GROUP)
    }
    return {
        "platform": platform.platform(),
        "processors": os.cpu_count(),
        "python": platform.python_version(),
        "versions": dict(sorted(versions.items())),
    }


def _heading(metric: str) -> str:
    return HEADINGS.get(metric, metric.replace("_", " ").capitalize())


def _cell(line: dict[str, Any], *names: str, sign: str = "") -> str:
    """A figure, and its interval if that is named and defined."""
    texts = [f"{line[name]:{sign}.3f}" for name in names if line.get(name) is not None]
    return "{} [{}, {}]".format(*texts) if len(texts) == 3 else "".join(texts[:1])


def _difference(line: dict[str, Any]) -> str:
    return _cell(line, "difference", "difference_low", "difference_high", sign="+")


def _for_markdown(text: str) -> str:
    return text.replace("|", r"\|")


def _for_latex(text: str) -> str:
    text = re.sub(r"[\\~^<>|&%$#_{}]", lambda m: LATEX_ESCAPES.get(m[0], "\\" + m[0]), text)
    return re.sub(r"(?<!\w)-(?=\d)", "$-$", text)
