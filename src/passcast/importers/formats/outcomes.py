"""The outcomes in a teacher's table: verdicts, scores on any scale, and per-test results."""

import re
from fnmatch import fnmatch

import polars as pl

from passcast.course import cells
from passcast.course.columns import read_numbers, read_verdicts
from passcast.course.faults import Faults
from passcast.course.schema import ROW
from passcast.errors import UserError
from passcast.importers.authority import CRASH_NAMES
from passcast.importers.extract import RESULT, Extract, nested
from passcast.importers.formats.points import DIGITS

_NUMBERED_TEST = re.compile(r"(?i)(test|test.?case|tc|t|case|check)[ _#-]?\d")
_NAMED_TEST = re.compile(r"(?i)test[ _:.-]|(tests|results)\.")
_SUBMISSION = "__submission__"


def scaled(rows: pl.DataFrame, found: dict[str, str], extract: Extract) -> pl.DataFrame:
    """The rows with `score` as a share of its maximum. Extra credit counts as full marks."""
    if "score" not in rows:
        return rows
    faults = Faults(extract.origin)
    score = read_numbers(rows, "score", faults)
    in_points = pl.select(~pl.lit(cells.text(rows["score"])).str.contains("[%/]")).to_series()
    maximum: pl.Series | float | None = extract.options.max_score
    if maximum is None and "max_score" in rows:
        maximum = read_numbers(rows, "max_score", faults)
        cause = "no maximum for this score."
        faults.add_rows(
            rows.filter(in_points & score.is_not_null() & ~(maximum > 0).fill_null(False)),
            cause,
            "score",
        )
    elif maximum is None:
        maximum = _implied_maximum(
            rows, score.set(~in_points.fill_null(True), None), found["score"], faults, extract
        )
    faults.raise_any()
    share = (score / maximum).zip_with(in_points.fill_null(False), score)
    share = share.set((share.round(DIGITS) >= 1).fill_null(False), 1)
    return rows.with_columns(score=share).drop("max_score", strict=False)


def _implied_maximum(
    rows: pl.DataFrame, points: pl.Series, header: str, faults: Faults, extract: Extract
) -> float:
    if re.search("(?i)%|percent", header):
        return 100
    if not (points > 1).any():
        return 1
    # Out of 100, unless some well-tried problem seems to have a lower maximum.
    best = rows.select("problem", points).group_by("problem").agg(pl.col("score").max(), pl.len())
    if points.max() == 100 and best.filter(pl.col("len") >= 10, pl.col("score") <= 50).is_empty():
        extract.notes.append(f"'{header}' is read as a percentage; if it is not, give --max-score.")
    else:
        faults.add_rows(
            rows.filter(points > 1),
            "a score above 1 needs its maximum: --max-score 100, or --column max_score=COLUMN.",
            "score",
        )
    return 100


def test_columns(rows: pl.DataFrame, found: dict[str, str], extract: Extract) -> list[str]:
    """The columns that each hold one test's results."""
    others = [name for name in rows.columns if name != ROW and name not in found]
    if patterns := [pattern.lower() for pattern in extract.options.tests]:
        chosen = [name for name in others if any(fnmatch(name.lower(), it) for it in patterns)]
        if not chosen and "problem" in found:
            raise UserError(f"{extract.origin}: no column matches --tests {' '.join(patterns)}.")
        return chosen
    if "test" in found:
        return []
    outcomeless = found.keys() >= {"student", "problem"} and found.keys().isdisjoint(
        {"verdict", "score", "code"}
    )
    return [
        name
        for name in others
        if _NUMBERED_TEST.match(name)
        or ((outcomeless or _NAMED_TEST.match(name)) and _holds_verdicts(rows[name], extract))
    ]


def from_columns_of_tests(rows: pl.DataFrame, tests: list[str], extract: Extract) -> pl.DataFrame:
    """A blank cell is a test that did not run. Points pass at the most that anyone got."""
    if not tests:
        return rows
    faults = Faults(extract.origin)
    results = []
    for name in tests:
        points = cells.numbers(rows[name])
        if points.count() and not _holds_verdicts(rows[name], extract):
            points = read_numbers(rows, name, faults)
            best = pl.lit(points).max().over("problem").clip(lower_bound=1e-9)
            verdicts = cells.verdicts(rows.select(pl.lit(points) >= best).to_series())
            extract.notes.append("A test with points passes at the most that anyone got for it.")
        else:
            verdicts = read_verdicts(rows, name, faults, extract.options)
        test = pl.lit(re.sub(r"^(tests|results)\.", "", name))
        results.append(
            rows.select(pl.int_range(pl.len()).alias(_SUBMISSION), test=test, verdict=verdicts)
        )
    faults.raise_any()
    submissions = rows.drop(tests).with_columns(pl.int_range(pl.len()).alias(_SUBMISSION))
    return _with_results(submissions, pl.concat(results).drop_nulls())


def from_rows_of_tests(rows: pl.DataFrame, extract: Extract) -> pl.DataFrame:
    """Rows with one student, problem, id and time are one submission, until a test comes again."""
    rows = _without_notices(rows.with_columns(cells.labels(rows["test"])), extract)
    has_verdicts = "verdict" in rows
    rows = judged(rows, extract)
    same = [name for name in ("student", "problem", "submission", "time") if name in rows]
    rows = rows.with_columns(cells.labels(rows[name]) for name in ("student", "problem"))
    again = pl.int_range(pl.len()).over(*same, "test")
    rows = rows.with_columns(again.alias(_SUBMISSION)).with_columns(
        pl.col(ROW).first().over(*same, _SUBMISSION).alias(_SUBMISSION)
    )
    rows = extract.leave_out(
        rows, pl.col("verdict").is_null() & pl.col("test").is_not_null(), "a test without a verdict"
    )
    details = [name for name in ("input", "expected", "hidden") if name in rows]
    if details:
        extract.mention("tests", rows.select(ROW, "problem", "test", *details).drop_nulls("test"))
    outputs = [name for name in ("actual", "message") if name in rows]
    if has_verdicts and _scores_whole_submissions(rows, extract):
        rows = scaled(rows, {"score": "score"}, extract)
    else:
        rows = rows.drop("score", "max_score", strict=False)
    submissions = (
        rows.drop(*details, *outputs)
        .with_columns(verdict=pl.when(pl.col("test").is_null()).then("verdict"))
        .group_by(_SUBMISSION, maintain_order=True)
        .agg(pl.exclude("test").first(ignore_nulls=True))
    )
    results = rows.select(_SUBMISSION, "test", "verdict", *outputs).drop_nulls("test")
    return _with_results(submissions, results)


def _without_notices(rows: pl.DataFrame, extract: Extract) -> pl.DataFrame:
    """Where tests carry points, one that is worth none is a notice, unless it reports a crash."""
    if "max_score" not in rows or not (cells.numbers(rows["max_score"]) > 0).any():
        return rows
    maximum = cells.numbers(rows["max_score"])
    is_crash = cells.text(rows["test"]).str.contains(CRASH_NAMES)
    # A crash is failed, which it would not be with 0 points out of 0.
    rows = rows.with_columns(maximum.set((is_crash & (maximum == 0)).fill_null(False), 1))
    reason = "a notice: a test that is worth no points"
    return extract.leave_out(rows, pl.col("max_score") == 0, reason)


def _scores_whole_submissions(rows: pl.DataFrame, extract: Extract) -> bool:
    """Whether `score` repeats each submission's own, rather than giving each test's."""
    if "score" not in rows or not rows["score"].count():
        return False
    passed = pl.col("verdict") == "pass"
    kinds = rows.group_by(_SUBMISSION).agg(
        scores=pl.col("score").n_unique(), outcomes=passed.n_unique()
    )
    if (kinds["scores"] > 1).any():
        return False
    scores = cells.numbers(rows["score"])
    given = cells.numbers(rows["max_score"]) if "max_score" in rows else extract.options.max_score
    maximum = given if given is not None else 100 if scores.max() == 100 else 1
    # A test's own score would be the same for every pass, and another for a failure.
    of_passes = (scores / maximum).filter(rows["verdict"] == "pass")
    some_are_marked_down = (of_passes >= 1).any() and (of_passes < 1).any()
    pass_without_points = given is not None and (of_passes == 0).any()
    if not (some_are_marked_down or pass_without_points or (kinds["outcomes"] > 1).any()):
        return False
    if given is None and (scores > maximum).any():
        extract.notes.append(
            f"{extract.origin}: the scores have no maximum, so the tests alone say what passed. "
            "To use the scores too, give --max-score."
        )
        return False
    return True


def judged(rows: pl.DataFrame, extract: Extract) -> pl.DataFrame:
    """Rows of single tests, with a verdict: their own, or else whether they got full marks."""
    if "verdict" in rows:
        faults = Faults(extract.origin)
        rows = rows.with_columns(read_verdicts(rows, "verdict", faults, extract.options))
        faults.raise_any()
        return rows
    if "score" not in rows:
        raise UserError(
            f"{extract.origin}: no outcome for the tests. Give --column verdict=COLUMN."
        )
    full_marks = scaled(rows, {"score": "score"}, extract)["score"] >= 1
    return rows.with_columns(verdict=cells.verdicts(full_marks))


def _holds_verdicts(column: pl.Series, extract: Extract) -> bool:
    values = column.unique().filter(~cells.is_blank(column.unique()))
    return values.len() > 0 and not cells.verdicts(values, extract.options.verdicts).has_nulls()


def _with_results(submissions: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
    blank = pl.DataFrame(schema=RESULT.to_schema())
    results = nested(pl.concat([blank, results], how="diagonal_relaxed"), by=_SUBMISSION)
    joined = submissions.join(results, on=_SUBMISSION, how="left", maintain_order="left")
    return joined.drop(_SUBMISSION)
