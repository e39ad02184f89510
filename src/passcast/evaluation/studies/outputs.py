"""A study's results as Markdown, LaTeX and CSV."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from passcast.course import write_table
from passcast.evaluation.studies.study import Study
from passcast.evaluation.studies.tables import Tables
from passcast.storage import check_output_folder, output_folder

KIND = "a benchmark's results"
MARKDOWN, LATEX, CSV, RECORD = FILES = ["tables.md", "tables.tex", "scores.csv", "run.json"]
LATEX_ESCAPES = {
    "\\": r"\textbackslash{}",
    "~": r"\~{}",
    "^": r"\^{}",
    "<": "$<$",
    ">": "$>$",
    "|": "$|$",
}


@dataclass(frozen=True)
class Results:
    scores: pl.DataFrame
    """A row for each course, method and metric."""
    study: Study
    record: dict[str, Any]
    """The versions, the study, what was scored of each course and every setting of every fit."""

    @property
    def _tables(self) -> Tables:
        return Tables(self.scores, self.study, self.record["courses"])

    def markdown(self) -> str:
        parts = []
        for table in self._tables:
            rows = [table.header, ["---"] * len(table.header), *table.rows]
            lines = (f"| {' | '.join(map(_for_markdown, row))} |" for row in rows)
            title, note = _for_markdown(table.title), _for_markdown(table.note)
            parts += [f"**{title}**", "\n".join(lines), note]
        return "\n\n".join([*parts, _for_markdown(self._tables.caption())]) + "\n"

    def latex(self) -> str:
        """The same tables. They need the booktabs package."""
        lines = []
        for table in self._tables:
            caption = f"{table.title}. {table.note} {self._tables.caption()}"
            lines += [
                r"\begin{table*}\centering\small",
                rf"\caption{{{_for_latex(caption)}}}",
                rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
                r"\toprule",
                _latex_row(table.header),
                r"\midrule",
                *map(_latex_row, table.rows),
                r"\bottomrule",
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


def check_results_folder(folder: Path) -> None:
    """Refuse, before a long run, a folder in which the results would replace the user's files."""
    check_output_folder(folder, KIND, FILES)


def _for_markdown(text: str) -> str:
    """Brackets are left as they are, since they make a link only with a parenthesis after them."""
    return re.sub(r"[\\`*_<|$~&]|(?<=\])\(", r"\\\g<0>", text)


def _latex_row(cells: list[str]) -> str:
    # The braces keep a row that starts with [ or * from being an argument of the \\ above it.
    return "{}" + " & ".join(map(_for_latex, cells)) + r" \\"


def _for_latex(text: str) -> str:
    text = re.sub(r"[\\~^<>|&%$#_{}]", lambda m: LATEX_ESCAPES.get(m[0], "\\" + m[0]), text)
    text = re.sub(r"(?<!\w)'(\w+)'", r"`\1'", text)
    return re.sub(r"(?<!\w)-(?=\d)", "$-$", text)
