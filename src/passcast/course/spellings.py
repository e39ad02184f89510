"""Ids that differ only as one id does when typed twice: `loops`, `Loops` and `LOOPS`."""

import polars as pl

from passcast.progress import log

# pandas writes the id 12 as 12.0 once a column has a gap.
_TYPED = pl.col("id").str.normalize("NFKC").str.replace(r"^(\d+)\.0$", "$1")
_FOLDED = _TYPED.str.to_lowercase()


def folded(ids: pl.Series) -> pl.Series:
    """What all spellings of an id share."""
    return ids.to_frame("id").select(_FOLDED).to_series()


def rivals(ids: pl.Series) -> pl.Series:
    """The distinct ids that have another spelling among them."""
    distinct = ids.drop_nulls().unique(maintain_order=True).to_frame("id")
    return distinct.filter(_FOLDED.is_duplicated())["id"]


def as_listed(ids: pl.Series, listed: pl.Series) -> pl.Series:
    """The ids in the catalogue's spelling, or else in their first.

    Spellings stay apart if the catalogue lists several, or if it lists none and their capitals
    fall at random, as in generated ids.
    """
    usual_capitals = pl.any_horizontal(
        _TYPED == _FOLDED,
        _TYPED.str.to_uppercase() == _TYPED,
        _TYPED.str.to_titlecase() == _TYPED,
        _TYPED.str.slice(1) == _FOLDED.str.slice(1),
        _TYPED.str.contains("@"),
    )
    groups = (
        rivals(pl.concat([listed, ids.unique(maintain_order=True)]))
        .to_frame()
        .with_columns(
            folded=_FOLDED, listed=pl.col("id").is_in(listed.implode()), usual=usual_capitals
        )
        .group_by("folded", maintain_order=True)
        .agg("id", pl.col("listed").sum(), pl.col("usual").all())
        .filter((pl.col("listed") == 1) | ((pl.col("listed") == 0) & pl.col("usual")))
    )["id"].to_list()
    if not groups:
        return ids
    shown = "; ".join(" and ".join(spellings) for spellings in groups[:5])
    log.info("These spellings are read as the same %s: %s.", ids.name, shown)
    return ids.replace({other: first for first, *others in groups for other in others})
