"""Dividing what the sources say of a lab among its parts, each of which is a problem."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from passcast.course.parts import belongs
from passcast.errors import UserError
from passcast.importers.extract import RESULTS, Extract

_PART, _PATTERN = "__part__", "__pattern__"


def split_labs(extracts: Sequence[Extract]) -> list[str]:
    """Each submission to a lab becomes one to every part, with the results of that part's tests.

    The first extract is the course. The notes name its labs that are divided only now.
    """
    listed = [extract.tables["problems"] for extract in extracts if "problems" in extract.tables]
    if not any(table["part_of"].count() for table in listed):
        return []
    parts = (
        pl.concat(table.select("problem", "part_of", "test_pattern") for table in listed)
        .drop_nulls("part_of")
        .unique("problem", keep="last", maintain_order=True)
        .rename({"problem": _PART, "part_of": "problem", "test_pattern": _PATTERN})
    )
    divided = parts.join(extracts[0].submissions, on="problem", how="semi", maintain_order="left")
    for extract in extracts:
        for tables in (extract.tables, extract.mentions):
            for name in tables.keys() & {"submissions", "problems", "tests"}:
                if tables[name]["problem"].is_in(parts["problem"].implode()).any():
                    tables[name] = _split(name, tables[name], parts)
    return [
        f"Divided {lab} into {', '.join(names)}. Each submission to it is now one to each part."
        for lab, names in divided.group_by("problem", maintain_order=True).agg(_PART).rows()
    ]


def _split(name: str, table: pl.DataFrame, parts: pl.DataFrame) -> pl.DataFrame:
    rows = table.join(parts, on="problem", how="left", maintain_order="left_right")
    if name == "tests":
        _check_covered(rows.select("problem", "test"), parts)
        rows = rows.filter(pl.Series(map(belongs, rows["test"], rows[_PATTERN])))
    if name == "submissions":
        tested = rows.select("problem", RESULTS).explode(RESULTS).unnest(RESULTS)
        _check_covered(tested.select("problem", "test"), parts)
        rows = _with_own_outcomes(rows)
    return rows.with_columns(problem=pl.coalesce(_PART, "problem")).drop(_PART, _PATTERN)


def _check_covered(tests: pl.DataFrame, parts: pl.DataFrame) -> None:
    patterns = dict(parts.group_by("problem").agg(_PATTERN).rows())
    for lab, test in tests.drop_nulls().unique(maintain_order=True).rows():
        if lab in patterns and not any(belongs(test, pattern) for pattern in patterns[lab]):
            raise UserError(
                f"The test '{test}' of {lab} is in none of its parts. "
                "Give one of them a pattern for it in problem.toml."
            )


def _with_own_outcomes(rows: pl.DataFrame) -> pl.DataFrame:
    """Without results, a pass or a failure to compile is all that holds for every part."""

    def own(results: list[dict[str, Any]] | None, pattern: str | None) -> Any:
        return [it for it in results or () if belongs(it["test"] or "", pattern)] or None

    results = map(own, rows[RESULTS].to_list(), rows[_PATTERN])
    is_whole = pl.col(_PART).is_null()
    return rows.with_columns(
        pl.Series(RESULTS, results, rows.schema[RESULTS]),
        submission=pl.when(is_whole).then("submission"),
        verdict=pl.when(is_whole | pl.col("verdict").is_in(["pass", "compile_error"])).then(
            "verdict"
        ),
        score=pl.when(is_whole | (pl.col("score") == 1)).then("score"),
    )
