"""Replacing who students are, in the tables and in the files beside them."""

import hmac
import secrets
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from passcast.course.folder import table_files
from passcast.course.schema import COLUMNS, ROW, TEST_VALUES, TEXT
from passcast.importers.copies import CODE_DIGEST, DETAILS_DIGEST, GIVEN_ID
from passcast.importers.eraser import Eraser
from passcast.importers.extract import (
    MADE_IN,
    RESULTS,
    WRITTEN_TIME,
    Extract,
    flat_results,
    with_results,
)
from passcast.importers.identities import people_in, students_of
from passcast.importers.record import DIGEST, SOURCE, Record
from passcast.progress import track
from passcast.syntax.names import Names

IS_PSEUDONYM = pl.col("student").str.contains(r"^anon-[0-9a-f]{12}$")
KEY = dict.fromkeys(["pseudonym", "student", "email", "sid", "name", "secret"], pl.String)

# Any other column of these tables may hold a name, and is dropped.
_KEPT = {
    "submissions": (ROW, RESULTS, WRITTEN_TIME, MADE_IN, *COLUMNS["submissions"]),
    "students": (ROW, "student", "cohort", "group"),
}
# What a problem's programs depend on. It is the teacher's, and stays as it is.
_MATERIALS = {
    "problems": ("entry", "setup", "checker", "test_files", "libraries", "compile_flags", "image"),
    "tests": TEST_VALUES,
}


def extended_key(extracts: Sequence[Extract], key: pl.DataFrame) -> pl.DataFrame:
    """The key, with a random pseudonym for each new student."""
    people = people_in([key, *students_of(extracts)]).filter(~IS_PSEUDONYM)
    taken = dict(key.select("student", "pseudonym").iter_rows())
    names = [taken.get(student) or f"anon-{secrets.token_hex(6)}" for student in people["student"]]
    secret = key["secret"][0] if key.height else secrets.token_hex(16)
    key = people.with_columns(pl.Series("pseudonym", names, pl.String), secret=pl.lit(secret))
    return key.select(*KEY)


def secret_of(key: pl.DataFrame | None) -> str:
    return str(key["secret"][0]) if key is not None and key.height else ""


def pseudonymise(
    extracts: Sequence[Extract], key: pl.DataFrame, record: Record, again: bool
) -> Record:
    """Change the extracts, and return the record to match.

    With `again`, work that has a pseudonym already is searched too, as when more people are known.
    """
    eraser = Eraser(Names(key), secret_of(key))
    _spare_needed_words(extracts, eraser)
    pseudonym = pl.col("student").replace(key["student"], key["pseudonym"])
    for extract in extracts:
        is_due = again or extract is not extracts[0]
        if is_due or extract.submissions.filter(~IS_PSEUDONYM).height:
            extract.tables["submissions"] = _without_names(extract.submissions, eraser, key)
        for tables in (extract.tables, extract.mentions):
            for name, table in tables.items():
                if name in _KEPT:
                    table = _anonymous(name, table, eraser).with_columns(pseudonym)
                    tables[name] = _by_pseudonym(table)
                elif name in _MATERIALS:
                    tables[name] = _catalogue_without_names(name, table, eraser)
    return _anonymous_record(record, eraser, pseudonym)


def move_side_files(folder: Path, key: pl.DataFrame, private: Path) -> list[str]:
    """Move whatever else in the course's folder may name a student, and return what was moved."""
    names = Names(key)

    def names_someone(path: Path) -> bool:
        try:
            text = f"{path.name}\n{path.read_text(encoding='utf-8') if path.is_file() else ''}"
        except UnicodeDecodeError:  # there is no telling
            return True
        return any(mention.students for mention in names.find(text))

    moved = []
    for entry in sorted(set(folder.iterdir()) - set(table_files(folder))):
        if not entry.name.startswith(".") and any(map(names_someone, [entry, *entry.rglob("*")])):
            private.mkdir(mode=0o700, exist_ok=True)
            target = private / entry.name
            while target.exists():
                target = target.with_name(f"newer-{target.name}")
            shutil.move(entry, target)
            moved.append(entry.name)
    return moved


def _spare_needed_words(extracts: Sequence[Extract], eraser: Eraser) -> None:
    for name, columns in _MATERIALS.items():
        for table in (table for extract in extracts for table in extract.catalogue(name)):
            for problem, *texts in table.select("problem", *columns).iter_rows():
                eraser.spare(problem, "\n".join(filter(None, texts)))
    writer = pl.coalesce("team", "student")
    programs = pl.concat(
        extract.submissions.select("problem", writer, "code", "language") for extract in extracts
    )
    latest = programs.drop_nulls("code").unique(["problem", "team"], keep="last")
    for (problem,), rows in latest.group_by("problem"):
        eraser.spare_usual(problem, rows.drop("problem").iter_rows())


def _without_names(rows: pl.DataFrame, eraser: Eraser, key: pl.DataFrame) -> pl.DataFrame:
    """Submissions whose code, data files and results name nobody."""
    if rows["code"].count():
        writer = pl.col("student").replace(key["pseudonym"], key["student"])
        work = rows.select("code", "data_files", "language", "problem", writer).rows()
        erased = [
            (None, None) if row[0] is None else eraser.from_program(*row)
            for row in track(work, "Pseudonymising")
        ]
        schema = dict.fromkeys(["code", "data_files"], TEXT)
        rows = rows.with_columns(pl.DataFrame(erased, schema, orient="row"))
    else:
        rows = rows.with_columns(data_files=pl.lit(None, TEXT))
    if not rows[RESULTS].count():
        return rows
    results = flat_results(rows, "problem")
    own = (name for name in results.columns if name.removeprefix("recorded_") in COLUMNS["results"])
    results = results.select("problem", *own).with_columns(
        _each(results["test"], eraser.from_label)
    )
    for column in results.select("^(recorded_)?(actual|message)$").columns:
        texts = results.select(column, "problem").drop_nulls().unique()
        texts = texts.with_columns(
            erased=pl.Series([eraser.from_output(*row) for row in texts.iter_rows()], dtype=TEXT)
        )
        found = results.join(texts, on=[column, "problem"], how="left", maintain_order="left")
        results = results.with_columns(found["erased"].alias(column))
    return with_results(rows, results.drop("problem"))


def _anonymous(name: str, table: pl.DataFrame, eraser: Eraser) -> pl.DataFrame:
    """Students or submissions, with nothing but the id left to replace.

    Columns that the teacher has added since the course got its pseudonyms stay.
    """
    clear = table.filter(~IS_PSEUDONYM)
    clear = clear.select(column for column in _KEPT[name] if column in clear)
    if name == "submissions":
        clear = _with_secret_ids(clear, eraser.secret)
    else:
        erase = partial(eraser.from_label, single_words=True)
        clear = clear.with_columns(_each(clear["group"], erase))
    kept = table.filter(IS_PSEUDONYM)
    if kept.is_empty():
        kept = kept.select(it for it in kept.columns if it in (*_KEPT[name], *COLUMNS[name]))
    return pl.concat([kept, clear], how="diagonal_relaxed")


def _by_pseudonym(table: pl.DataFrame) -> pl.DataFrame:
    """An alphabetical order would give students away. Cohorts stay in order, the class last."""
    if "cohort" not in table:
        return table.sort("student", maintain_order=True)
    order = pl.Enum(table["cohort"].drop_nulls().unique(maintain_order=True))
    return table.sort(pl.col("cohort").cast(order), "student", maintain_order=True)


def _with_secret_ids(rows: pl.DataFrame, secret: str) -> pl.DataFrame:
    """Ids of submissions and teams can hold names, so they become digests that need the secret."""

    def keyed(text: str) -> str:
        return hmac.digest(secret.encode(), text.encode(), "sha256").hex()[:16]

    ids = rows.select(
        pl.selectors.by_name("team", require_all=False),
        submission=pl.concat_str("student", GIVEN_ID, separator=" "),
    )
    return rows.with_columns(_each(column, keyed) for column in ids)


def _catalogue_without_names(name: str, table: pl.DataFrame, eraser: Eraser) -> pl.DataFrame:
    """A statement may thank a student, and a solution may be a student's."""
    labels = table.select(pl.selectors.string()).drop(
        "problem", "solution", ROW, *_MATERIALS[name], strict=False
    )
    table = table.with_columns(_each(column, eraser.from_label) for column in labels)
    if name != "problems":
        return table
    solutions = [
        code and eraser.from_program(code, None, language, problem, writer="")[0]
        for code, language, problem in table.select("solution", "language", "problem").iter_rows()
    ]
    return table.with_columns(solution=pl.Series(solutions, dtype=TEXT))


def _anonymous_record(record: Record, eraser: Eraser, pseudonym: pl.Expr) -> Record:
    """Digests that were made without the secret can be guessed, so they go."""
    rows = record.submissions
    if rows.is_empty() or rows.select(IS_PSEUDONYM.all()).item():
        return record
    guessable = (CODE_DIGEST, DETAILS_DIGEST)
    if "submission" in rows:
        rows = _with_secret_ids(rows, eraser.secret)
    rows = rows.drop(guessable, strict=False).with_columns(pseudonym)
    cells = record.cells.filter(pl.col("table") != "students")
    return replace(
        record,
        submissions=rows.sort("student", maintain_order=True),
        cells=cells.with_columns(pl.lit(None, DIGEST).alias(SOURCE)),
        sources=(),
    )


def _each(texts: pl.Series, change: Callable[[str], str]) -> pl.Series:
    return texts.replace({text: change(text) for text in texts.drop_nulls().unique()})
