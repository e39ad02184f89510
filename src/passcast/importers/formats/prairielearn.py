"""PrairieLearn's `all_submissions.csv`."""

import base64
import re
from pathlib import Path
from typing import Any

import polars as pl

from passcast.course.schema import ROW
from passcast.course.tables import name_key, parse_json, read_numbered
from passcast.errors import UserError
from passcast.importers.batch import RESULTS, Batch, log_of
from passcast.importers.files import has_columns, program_of
from passcast.importers.formats.autograder import mapping, mappings, results_of
from passcast.progress import track

_SIGNS = ("Question", "Submission date", "Submitted answer")
_PLAIN = {
    "problem": "Question",
    "assignment": "Assessment",
    "submission": "submission_id",
    "time": "Submission date",
    "name": "Name",
    "sid": "UIN",
    "role": "Role",
    "score": "Score",
}


def recognises(path: Path) -> bool:
    return any(has_columns(path, *_SIGNS, who) for who in ("UID", "Usernames"))


def read(path: Path, batch: Batch) -> None:
    table = read_numbered(path, [*_SIGNS, *_PLAIN.values()])
    table = table.rename(lambda column: column if column == ROW else name_key(column))
    rows = [
        _submission(row, f"{path}, row {row[ROW]}")
        for row in track(table.iter_rows(named=True), f"Reading {path.name}", table.height)
    ]
    batch.add_log(log_of(rows, student=pl.List(pl.String), score=pl.String()))


def _submission(row: dict[str, Any], place: str) -> dict[str, Any]:
    answer = parse_json(row.get("submittedanswer") or "{}", f"{place}: 'Submitted answer'")
    feedback = mapping(parse_json(row.get("feedback") or "{}", f"{place}: 'Feedback'"))
    report = mapping(feedback.get("results"))
    try:
        files = {
            str(file.get("name")): base64.b64decode(str(file.get("contents") or ""))
            for file in mappings(mapping(answer).get("_files"))
        }
    except ValueError:
        raise UserError(f"{place}: a file in 'Submitted answer' is not in base64.") from None
    code, language = program_of(files)
    # An invalid submission costs no attempt, but it is code that did not build or load.
    invalid = report.get("gradable") is False
    return {
        ROW: str(row[ROW]),
        "student": [row["uid"]] if row.get("uid") else _members(row.get("usernames") or ""),
        **{column: row.get(name_key(header)) for column, header in _PLAIN.items()},
        "code": code,
        "language": language,
        "verdict": "compile_error" if invalid else None if row.get("score") else row.get("correct"),
        RESULTS: None if invalid else results_of(report, "points") or None,
    }


def _members(usernames: str) -> list[str]:
    """A JSON list, or names with commas between them."""
    return re.findall(r"""[^\s,;\[\]{}"]+""", usernames)
