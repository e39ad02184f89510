"""Ids that differ only in letter case."""

import polars as pl

from passcast.progress import log


def as_listed(ids: pl.Series, listed: pl.Series) -> pl.Series:
    """The ids, each in the catalogue's spelling if it has exactly one.

    E-mail addresses take their first spelling. Other ids may differ in case on purpose, so with
    no catalogue to go by they stay apart, and a warning names them.
    """
    rivals = (
        pl.concat([listed, ids.unique(maintain_order=True)])
        .drop_nulls()
        .unique(maintain_order=True)
        .to_frame("id")
        .with_columns(folded=pl.col("id").str.to_lowercase())
        .filter(pl.col("folded").is_duplicated())
        .group_by("folded", maintain_order=True)
        .agg("id", listed=pl.col("id").is_in(listed.implode()).sum())
    )
    usual: dict[str, str] = {}
    doubts = []
    for folded, spellings, times_listed in rivals.iter_rows():
        if times_listed == 1 or (not times_listed and "@" in folded):
            usual |= dict.fromkeys(spellings, spellings[0])
        elif not times_listed:
            doubts.append(" and ".join(spellings))
    if doubts:
        log.warning(
            "These %ss differ only in letter case, and count as different: %s. To join them, "
            "list one spelling in a table of %ss.",
            *(ids.name, "; ".join(doubts[:5]), ids.name),
        )
    return ids.replace(usual) if usual else ids
