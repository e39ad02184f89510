"""Copies of one submission: which rows they are, and what the newer changes in the older."""

import hashlib
from collections.abc import Callable, Sequence

import polars as pl

from passcast.course import cells
from passcast.course.course import passes
from passcast.course.schema import COLUMNS, ROW, TEXT
from passcast.grading.record import UNRECORDED
from passcast.importers.extract import MADE_IN, RESULTS, WRITTEN_TIME, flat_results
from passcast.importers.record import DIGEST, digests

PASSED = "__passed__"
RESULTS_DIGEST, CODE_DIGEST, DETAILS_DIGEST = "__results_digest__", "__code__", "__details__"
UNCHANGED = "__unchanged__"
"""True of a copy whose whole source is as it was when last imported."""

_SUBMISSIONS = COLUMNS["submissions"]
SUMMARY = {
    **{it: _SUBMISSIONS[it] for it in ("student", "problem", "submission", "time")},
    **{it: _SUBMISSIONS[it] for it in ("verdict", "score")},
    **dict.fromkeys([RESULTS_DIGEST, CODE_DIGEST, DETAILS_DIGEST], DIGEST),
    WRITTEN_TIME: _SUBMISSIONS["time"],
    PASSED: pl.Boolean(),
    MADE_IN: TEXT,
}
"""All that is needed to know a submission again, and to tell whether it has changed."""

OUTCOME = ("verdict", "score", RESULTS_DIGEST, RESULTS, PASSED)
"""These are replaced together."""
PARTS = OUTCOME[:3]
"""What a source may or may not say of an outcome."""

# An id that we made up is `auto-7`; one that was taken already becomes `ID~7`.
GIVEN_ID = pl.col("submission").str.replace(r"^auto-\d+|~\d+$", "").replace("", None)

Marker = Callable[[pl.DataFrame], pl.Series]
"""Gives each of some summaries a number, which is the same for copies of one submission."""


def details_of(rows: pl.DataFrame) -> list[str]:
    """The columns beside a submission's identity, outcome and code."""
    own = (*SUMMARY, ROW, RESULTS, UNCHANGED, "code")
    return [name for name in rows.columns if name not in own]


def summarised(rows: pl.DataFrame, secret: str) -> pl.DataFrame:
    """The submissions with every column of `SUMMARY` added."""
    rows = with_all_columns(rows)
    if rows[RESULTS].count():
        rows = rows.with_columns(_summary_of_results(rows))
    if rows["code"].count():
        rows = rows.with_columns(digests(rows["code"], secret).alias(CODE_DIGEST))
    return rows.with_columns(passes(pl.col(PASSED)).alias(PASSED))


def with_details_digest(rows: pl.DataFrame, secret: str) -> pl.DataFrame:
    plain = (rows[name] for name in sorted(details_of(rows)) if rows.schema[name] == TEXT)
    said = [column.name + "=" + cells.text(column) for column in plain if column.count()]
    if not said:
        return rows
    text = pl.select(pl.concat_str(said, separator="\0", ignore_nulls=True)).to_series()
    return rows.with_columns(digests(text.replace("", None), secret).alias(DETAILS_DIGEST))


def fingerprint(rows: pl.DataFrame) -> str:
    """A digest of the ids, times and outcomes in a source's summaries."""
    ids = ("student", "problem", "submission")
    said = rows.select(*ids, pl.col(WRITTEN_TIME).to_physical(), PASSED, *PARTS)
    return hashlib.sha256(said.write_csv().encode()).hexdigest()


def with_all_columns(rows: pl.DataFrame) -> pl.DataFrame:
    absent = [pl.lit(None, kind).alias(it) for it, kind in SUMMARY.items() if it not in rows]
    time = pl.col("time")
    written = pl.when(time.is_not_null()).then(pl.coalesce(WRITTEN_TIME, time))
    return rows.with_columns(absent).with_columns(
        (written if WRITTEN_TIME in rows else time).alias(WRITTEN_TIME)
    )


def _summary_of_results(rows: pl.DataFrame) -> pl.DataFrame:
    """Of the course's own results, where `passcast grade` has put fresh ones in their place."""
    results = flat_results(rows)
    if "recorded_verdict" in results:
        results = results.with_columns(verdict=pl.coalesce("recorded_verdict", "verdict"))
        results = results.filter(pl.col("verdict") != UNRECORDED)
    runs = results.group_by("submission").agg(
        text=pl.concat_str("test", "verdict", separator="\0").sort().str.join("\0"),
        passed=(pl.col("verdict") == "pass").all(),
    )
    positions = rows.select(submission=pl.int_range(pl.len()))
    runs = positions.join(runs, on="submission", how="left", maintain_order="left")
    return pl.DataFrame({RESULTS_DIGEST: digests(runs["text"]), PASSED: runs["passed"]})


def by_moment(time: str) -> Marker:
    """Copies have the same student, problem and `time`, and the same id if both have one.

    Where the time is only a date or absent, they also have the same code or, failing that and
    ids, the same outcome.
    """

    def mark(rows: pl.DataFrame) -> pl.Series:
        # One number is far quicker to match than three columns.
        rows = rows.with_columns(moment=pl.struct("student", "problem", time).hash(), id=GIVEN_ID)
        written = pl.col(WRITTEN_TIME)
        with_ids = ~_in_moment_with(rows, pl.col("id").is_null())
        vague = _in_moment_with(rows, (written == written.dt.truncate("1d")).fill_null(True))
        outcome = pl.when(~with_ids).then(pl.struct(PARTS).hash())
        marks = pl.struct(
            "moment",
            id=pl.when(with_ids).then("id"),
            content=pl.when(vague).then(pl.coalesce(CODE_DIGEST, outcome)),
        )
        return rows.select(marks.hash()).to_series()

    return mark


def _in_moment_with(rows: pl.DataFrame, condition: pl.Expr) -> pl.Expr:
    """Whether any row of a row's moment meets the condition."""
    meets = rows.select(condition).to_series()
    if meets.all() or not meets.any():
        return pl.lit(meets)
    return pl.col("moment").is_in(rows["moment"].filter(meets).implode())


def by_turn(rows: pl.DataFrame) -> pl.Series:
    """For rows that were edited: what is left of a student's work on a problem, id by id."""
    return rows.select(pl.struct("student", "problem", GIVEN_ID).hash()).to_series()


def by_clock(rows: pl.DataFrame) -> pl.Series:
    """For rows whose date was mistyped: all else is the same, even the time of day."""
    clock = pl.col(WRITTEN_TIME).dt.time()
    marks = pl.struct("student", "problem", GIVEN_ID, CODE_DIGEST, PASSED, clock)
    return rows.select(marks.hash()).to_series()


def has_own_ids(rows: pl.DataFrame) -> bool:
    """Whether every row has an id, which is not just the number of a student's attempt."""
    ids = rows.select(GIVEN_ID).to_series()
    return not ids.has_nulls() and ids.n_unique() == ids.len()


def made_distinct(marks: pl.Series) -> pl.Series:
    """The marks made distinct, so that look-alikes within one source pair off in order."""
    repeats = (~marks.is_first_distinct()).arg_true()
    if repeats.is_empty():
        return marks
    later = marks.gather(repeats).to_frame("mark")
    numbered = later.select(pl.struct("mark", nth=pl.int_range(pl.len()).over("mark")).hash())
    return marks.clone().scatter(repeats, numbered.to_series())


def pair(rows: pl.DataFrame, others: pl.DataFrame, markers: Sequence[Marker]) -> pl.Series:
    """For each row, the position of its copy among the others, or null.

    Each marker pairs what those before it have left.
    """
    found = pl.repeat(None, rows.height, dtype=pl.UInt32, eager=True)
    left, right = (it.select(*SUMMARY).with_row_index("place") for it in (rows, others))
    for marker in markers:
        if left.is_empty() or right.is_empty():
            break
        marks = marker(pl.concat([left, right], rechunk=False))
        mine, theirs = marks.head(left.height), marks.tail(right.height)
        if mine.equals(theirs):  # as when nothing has changed
            return found.scatter(left["place"], right["place"])
        pairs = left.select("place", mark=made_distinct(mine)).join(
            right.select(other="place", mark=made_distinct(theirs)), on="mark"
        )
        found.scatter(pairs["place"], pairs["other"])
        left = left.filter(found.gather(left["place"]).is_null())
        right = right.filter(~pl.col("place").is_in(pairs["other"].implode()))
    return found


def conflict(older: pl.DataFrame, newer: pl.DataFrame) -> pl.Series:
    """Row by row, whether two copies both have an outcome, and not the same."""
    differences = (older[part] != newer[part] for part in (PASSED, *PARTS))
    return pl.select(pl.any_horizontal(differences).fill_null(False)).to_series()


def adds(older: pl.DataFrame, newer: pl.DataFrame) -> pl.Series:
    """Row by row, whether the newer copy has a part of the outcome that the older lacks."""
    added = (older[part].is_null() & newer[part].is_not_null() for part in PARTS)
    return pl.select(pl.any_horizontal(added)).to_series()


def updated(older: pl.DataFrame, newer: pl.DataFrame) -> pl.DataFrame:
    """Row by row, the older copy with what the newer knows. It keeps its id, and never loses code.

    A different outcome replaces verdict, score and results together. One that agrees adds to them.
    """
    replaced = conflict(older, newer)
    rewritten = (older[CODE_DIGEST] != newer[CODE_DIGEST]).fill_null(False)
    columns = []
    for old in older:
        new = newer[old.name]
        is_given = new.is_not_null()
        if old.name in OUTCOME:
            is_given |= replaced
        elif old.name == "data_files":
            is_given |= rewritten
        elif old.name == "submission":
            is_given = old.is_null()
        columns.append(new.zip_with(is_given, old))
    return pl.DataFrame(columns)
