"""Joining the sources' submissions with the course's, so that each stands once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from passcast.course.schema import ROW
from passcast.importers import copies
from passcast.importers.copies import CODE_DIGEST, DETAILS_DIGEST, PASSED, SUMMARY, UNCHANGED
from passcast.importers.dates import is_implausible
from passcast.importers.extract import MADE_IN, RESULTS, WRITTEN_TIME, Extract, nested
from passcast.importers.formats import OF_FILES, OF_MARKS
from passcast.importers.record import Record, digest

_PLACE = "__place__"
"""Where in the course a recorded submission stands; null if the teacher has removed it."""

HAS_OUTCOME = pl.any_horizontal(
    pl.col("verdict", "score").is_not_null(), pl.col(RESULTS).list.len().fill_null(0) > 0
)


@dataclass(frozen=True)
class ChangeCounts:
    """How many of the sources' submissions..."""

    repeated: int = 0
    """...were there already, in the course or in another source."""
    outcomes: int = 0
    """...replaced the course's outcome with another."""
    times: int = 0
    """...corrected its time."""
    overruled: int = 0
    """...are as last imported, while the course has since changed or removed them."""


@dataclass(frozen=True)
class Merged:
    submissions: pl.DataFrame
    """With `MADE_IN`."""
    results: pl.DataFrame
    record: Record
    changes: ChangeCounts


def attach_results(extracts: Sequence[Extract]) -> None:
    """Give each table of results to the submissions with its ids, the latest source's first.

    Results for a submission of the course, the first extract, make a new copy of it.
    """
    old, *new = extracts
    for source in (extract for extract in new if "results" in extract.tables):
        results = source.leave_out(
            source.tables.pop("results"), pl.col("verdict").is_null(), "no verdict"
        )
        for extract in (*reversed(new), old):
            ids = extract.submissions["submission"].drop_nulls()
            here = pl.col("submission").is_in(ids.implode()).fill_null(False)
            joined = extract.submissions.join(
                nested(results.filter(here)).rename({RESULTS: "__given__"}),
                on="submission",
                how="left",
                maintain_order="left",
            )
            if extract is old:
                source.tables["submissions"] = _rejudged(joined, source.submissions)
            else:
                either = pl.coalesce("__given__", RESULTS).alias(RESULTS)
                extract.tables["submissions"] = joined.with_columns(either).drop("__given__")
            results = results.filter(~here)
        source.leave_out(results, pl.lit(True), "a result for an unknown submission")


def _rejudged(rows: pl.DataFrame, own: pl.DataFrame) -> pl.DataFrame:
    """A first set of results goes with the submission's marks; a later one replaces them."""
    again = rows.drop_nulls("__given__").select(
        *(ROW, "student", "problem", "submission", "time", "code"),
        pl.when(pl.col(RESULTS).is_null()).then(pl.col("verdict", "score")).name.keep(),
        pl.col("__given__").alias(RESULTS),
    )
    return pl.concat([own, again], how="diagonal_relaxed") if again.height else own


def keep_usable(extract: Extract) -> None:
    """Leave out repeated rows, rows with nothing to learn from, and rows that cannot be ordered."""
    rows = extract.submissions
    rows = extract.leave_out(
        rows, ~HAS_OUTCOME & pl.col("code").is_null(), "no outcome and no code"
    )
    if rows["submission"].drop_nulls().is_duplicated().any():
        columns = ("submission", "student", "problem", "time", "code", "verdict", "score")
        repeated = ~pl.struct(columns).is_first_distinct() & pl.col("submission").is_not_null()
        rows = extract.leave_out(rows, repeated, "a repeated row")
    is_log = not extract.is_course and extract.format not in (*OF_FILES, *OF_MARKS)
    if is_log and rows["time"].count():
        rows = extract.leave_out(
            rows, pl.col("time").is_null(), "no time, though other rows have one"
        )
    extract.tables["submissions"] = rows


def merge(extracts: Sequence[Extract], record: Record, secret: str, overwrite: bool) -> Merged:
    """The course's submissions, which are the first extract's, after the others' have come in.

    The course takes only what a source says anew, unless `overwrite` is set.
    """
    old, *new = extracts
    logs, sources = _summarised(new, record, secret)
    course = copies.summarised(old.submissions.drop(ROW), secret)
    both = pl.concat([course, *logs], how="diagonal_relaxed", rechunk=False)
    course = both.head(course.height)
    arriving = _once_each(both.slice(course.height), [log.height for log in logs])
    known = _placed(record.submissions, course)
    match = _match(arriving, known, course)
    added = arriving.filter(match.is_null())

    restored, changes = added.clear(), ChangeCounts()
    if match.count():
        again, places = arriving.filter(match.is_not_null()), match.drop_nulls()
        course, known, restored, changes = _take(course, known, again, places, overwrite)
    rows = pl.concat([course, restored, added], rechunk=False)
    written = pl.when(pl.col(WRITTEN_TIME) != pl.col("time")).then(WRITTEN_TIME)
    said = pl.concat([known.drop(_PLACE), added.select(*SUMMARY)], rechunk=False)
    return Merged(
        *_as_tables(rows),
        replace(record.with_sources(sources), submissions=said.with_columns(written)),
        replace(changes, repeated=both.height - rows.height),
    )


def _take(
    course: pl.DataFrame,
    known: pl.DataFrame,
    again: pl.DataFrame,
    match: pl.Series,
    overwrite: bool,
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame, ChangeCounts]:
    """Take the news from submissions that come `again`, whose rows of `known` are `match`.

    Returns the course, the known rows, the removed rows that come back, and the changes.
    """
    said = known[match]
    standing = course.select("time", PASSED)[said[_PLACE]]
    removed = said[_PLACE].is_null()
    fresh = _what_is_new(said, standing, again, overwrite)
    differs = removed | (standing[PASSED] != again[PASSED]) | (standing["time"] != again["time"])
    touched = fresh.select(pl.any_horizontal(pl.all())).to_series()
    patch = _only(again.filter(touched), fresh.filter(touched))
    places = said[_PLACE].filter(touched)
    before, after = course[places.drop_nulls()], patch.filter(places.is_not_null())
    changes = ChangeCounts(
        outcomes=int(copies.conflict(before, after).sum()),
        times=int((before["time"] != after["time"]).sum()),
        overruled=int((differs & ~fresh["outcome"] & ~fresh["time"]).sum()),
    )
    noted = copies.updated(said.filter(touched), patch.with_columns(places))
    return (
        _with_rows(course, places.drop_nulls(), copies.updated(before, after)),
        _with_rows(known, match.filter(touched), noted),
        again.filter(removed & fresh["outcome"]),
        changes,
    )


def _summarised(
    extracts: Sequence[Extract], record: Record, secret: str
) -> tuple[list[pl.DataFrame], list[tuple[int, str]]]:
    """Each source's summaries, the unchanged sources' first, and every source's fingerprint."""
    logs, sources = [], []
    for extract in (extract for extract in extracts if extract.submissions.height):
        rows = copies.summarised(extract.submissions.drop(ROW), secret)
        name, fingerprint = digest(extract.origin, secret), copies.fingerprint(rows)
        sources.append((name, fingerprint))
        unchanged = pl.lit(record.has_source(name, fingerprint)).alias(UNCHANGED)
        logs.append(copies.with_details_digest(rows, secret).with_columns(unchanged))
    return sorted(logs, key=lambda log: not log[UNCHANGED][0]), sources


def _once_each(rows: pl.DataFrame, sizes: Sequence[int]) -> pl.DataFrame:
    """Several sources' rows, with each later copy folded into the first."""
    if len(sizes) < 2:
        return rows
    marks, parts = copies.by_moment("time")(rows), []
    for size in sizes:
        parts.append(copies.made_distinct(marks.head(size)))
        marks = marks.slice(size)
    marks = pl.concat(parts)
    is_first = marks.is_first_distinct()
    firsts = marks.filter(is_first)
    later = rows.filter(~is_first)
    rows = rows.filter(is_first)
    places = marks.filter(~is_first).replace_strict(firsts, pl.int_range(firsts.len(), eager=True))
    while later.height:  # a round for each further copy of one submission
        due = places.is_first_distinct()
        now = places.filter(due)
        rows = _with_rows(rows, now, copies.updated(rows[now], later.filter(due)))
        later, places = later.filter(~due), places.filter(~due)
    return rows


def _placed(record: pl.DataFrame, course: pl.DataFrame) -> pl.DataFrame:
    """The record, with `_PLACE`. A row of the course that it lacks counts as imported as it is."""
    listed = course.select(*SUMMARY, pl.int_range(pl.len(), dtype=pl.UInt32).alias(_PLACE))
    if record.is_empty():
        return listed
    record = copies.with_all_columns(record).select(*SUMMARY)
    places = copies.pair(record, course, [copies.by_moment("time"), copies.by_turn])
    record = record.with_columns(places.alias(_PLACE))
    if places.count() == course.height:
        return record
    return pl.concat([record, listed.join(record, on=_PLACE, how="anti", maintain_order="left")])


def _match(arriving: pl.DataFrame, known: pl.DataFrame, course: pl.DataFrame) -> pl.Series:
    """For each arriving row, its row of `known`, or null if it is a new submission."""
    by_time = copies.by_moment("time")
    markers = [by_time]
    if any(not rows["time"].equals(rows[WRITTEN_TIME]) for rows in (arriving, known)):
        # Under another time zone, one submission can take another's moment: the better fit wins.
        markers.append(copies.by_moment(WRITTEN_TIME))
        markers.sort(key=lambda marker: copies.pair(arriving, known, [marker]).null_count())
    match = copies.pair(arriving, known, markers)
    if not match.has_nulls() or match.count() == known.height:
        return match
    # A source may have come to say what the course now says.
    standing = course.select(*SUMMARY)[known[_PLACE]]
    match = _match_more(match, arriving, standing, known[_PLACE].is_not_null(), by_time)
    if not match.count():
        return match
    # These sources repeat earlier ones, so a row that they lack may be there with another time.
    if copies.has_own_ids(arriving) and copies.has_own_ids(known):
        return _match_more(match, arriving, known, known["time"].is_not_null(), copies.by_turn)
    return _match_more(match, arriving, known, is_implausible(known["time"]), copies.by_clock)


def _match_more(
    match: pl.Series,
    arriving: pl.DataFrame,
    known: pl.DataFrame,
    is_candidate: pl.Series,
    marker: copies.Marker,
) -> pl.Series:
    """The match, with its gaps filled from those candidates that it does not have yet."""
    unmatched, rest = match.is_null().arg_true(), is_candidate.arg_true()
    rest = rest.filter(~rest.is_in(match.drop_nulls().implode()))
    found = copies.pair(arriving[unmatched], known[rest], [marker])
    return match.clone().scatter(unmatched, rest.gather(found))


def _what_is_new(
    said: pl.DataFrame, standing: pl.DataFrame, again: pl.DataFrame, overwrite: bool
) -> pl.DataFrame:
    """Row by row, which parts of a submission differ from what was imported before.

    An unchanged export does not undo a later rejudge or a mended date, and the same outcome in more
    detail does not undo a correction.
    """
    uncorrected = said[_PLACE].is_not_null() & (said[PASSED] == standing[PASSED]).fill_null(True)
    conflict = copies.conflict(said, again)
    outcome = (conflict & ~again[UNCHANGED]) | (~conflict & copies.adds(said, again) & uncorrected)
    parts = {"time": "time", "code": CODE_DIGEST, "details": DETAILS_DIGEST, "cohort": MADE_IN}
    fresh = {
        part: again[column].is_not_null() & again[column].ne_missing(said[column])
        for part, column in parts.items()
    }
    is_outdated = again[UNCHANGED] & again[WRITTEN_TIME].ne_missing(said[WRITTEN_TIME])
    fresh["time"] &= ~is_outdated
    return pl.DataFrame({"outcome": outcome, **fresh}).select(pl.all() | overwrite)


def _only(rows: pl.DataFrame, fresh: pl.DataFrame) -> pl.DataFrame:
    """The rows, blank in the parts that are not fresh."""
    parts = {
        "outcome": copies.OUTCOME,
        "time": ("time", WRITTEN_TIME),
        "code": ("code", CODE_DIGEST),
        "details": (*copies.details_of(rows), DETAILS_DIGEST),
        "cohort": (MADE_IN,),
    }
    fresh = fresh.with_columns(details=pl.col("details") | pl.col("code"))
    return rows.with_columns(
        pl.when(fresh[part]).then(rows[column]).alias(column)
        for part, columns in parts.items()
        for column in columns
    )


def _with_rows(table: pl.DataFrame, places: pl.Series, rows: pl.DataFrame) -> pl.DataFrame:
    """The table with these rows in these places."""
    if rows.is_empty():
        return table
    order = pl.int_range(table.height, eager=True)
    order.scatter(places, pl.int_range(table.height, table.height + rows.height, eager=True))
    return pl.concat([table, rows])[order]


def _as_tables(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    if rows["submission"].count() or rows[RESULTS].count():
        rows = rows.with_columns(submission=_unique_id())
    results = (
        rows.select("submission", RESULTS)
        .filter(pl.col(RESULTS).list.len() > 0)
        .explode(RESULTS)
        .unnest(RESULTS)
        .unique(["submission", "test"], keep="last", maintain_order=True)
    )
    private = (
        name for name in rows.columns if name in (*SUMMARY, RESULTS, UNCHANGED) and name[0] == "_"
    )
    return rows.drop(name for name in private if name != MADE_IN), results


def _unique_id() -> pl.Expr:
    place = pl.int_range(1, pl.len() + 1)
    made_up = pl.when(pl.col(RESULTS).list.len() > 0).then(pl.format("auto-{}", place))
    wanted = pl.coalesce("submission", made_up)
    place += wanted.str.extract(r"~(\d{1,15})$").cast(pl.Int64).max().fill_null(0)
    is_free = wanted.is_first_distinct()
    return pl.when(is_free).then(wanted).otherwise(pl.format("{}~{}", wanted, place))
