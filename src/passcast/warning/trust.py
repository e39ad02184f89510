"""What a list's past says about it: what changed, what to rely on, and the link to exam marks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import polars as pl

from passcast.situation import spoken_name
from passcast.terms import counted
from passcast.warning.track_record import FEWEST_CASES, Ranking, scored

Standing = Literal["unchecked", "poor", "useful"]

USEFUL_AUC = 0.6
"""Below this, the order of a list is little better than chance."""
RELATED = 0.2
"""A weaker rank correlation is told as none."""


@dataclass(frozen=True)
class Changes:
    """What has happened since the list before the last assignment."""

    assignment: str
    outcome: dict[str, Any] | None
    """That list's row of the track record; None if it was the first assignment."""
    new: list[str]
    recovered: list[str]
    """They were named then, kept up, and are not named now."""
    summary: list[str]


@dataclass(frozen=True)
class ExamLink:
    """How the list, made at the same point of the course, relates to later exam marks."""

    cohort: str | None
    students: int
    named: int
    named_mean: float
    others_mean: float
    correlation: float
    """Spearman's, of the place on the list with the mark: positive if the top did worse."""
    count_correlation: float
    summary: str


def changes_since(last: str, then: pl.DataFrame | None, now: pl.DataFrame) -> Changes:
    """From the list that was made before the `last` round, if there was one, and the present."""
    if then is None:
        first = f"This is the first list, as {spoken_name(last)} came first."
        return Changes(last, None, [], [], [first])
    outcome = scored(last, then)
    named_then, named_now = then.filter("named"), now.filter("named")
    new = named_now.join(named_then, on="student", how="anti", maintain_order="left")
    recovered = named_then.filter(~pl.col("fell_behind")).join(
        now.filter(~pl.col("named")), on="student", how="semi", maintain_order="left"
    )
    summary = [
        f"In {spoken_name(last)}, {outcome['fell_behind']:,} of "
        f"{counted(outcome['students'], 'student')} fell behind, "
        f"where the forecast expected {outcome['expected']:,.0f}.",
        f"Of the {outcome['named']:,} on the list before it, {outcome['hits']:,} fell behind.",
        f"New on the list: {new.height:,}. Kept up and left the list: {recovered.height:,}.",
    ]
    return Changes(last, outcome, new["student"].to_list(), recovered["student"].to_list(), summary)


def standing_of(record: pl.DataFrame) -> Standing:
    """From rows of `RECORD`: too few cases to judge by, little better than chance, or better."""
    students, fell, named = record.select("students", "fell_behind", "named").sum().row(0)
    auc = record.select(pl.mean("auc")).item()
    if auc is None or min(fell, students - fell, named) < FEWEST_CASES:
        return "unchecked"
    return "poor" if auc < USEFUL_AUC else "useful"


def advice(record: pl.DataFrame, ranked_by: Ranking, unit: str) -> Iterator[str]:
    """What to rely on, given the rows of `RECORD`. `unit` is the word for a round."""
    if ranked_by == "count":
        yield (
            "In this class the plain count of problems solved has clearly done better than the "
            "forecast, so the list is in the order of the count."
        )
    if record.is_empty():
        yield (
            f"The list has no track record in this class yet, as it takes a second {unit} to "
            "check one. It rests on general rules: read each student's reasons, and take the "
            "chances as rough."
        )
        return
    students, fell, named, hits, count_hits = (
        record.select("students", "fell_behind", "named", "hits", "count_hits").sum().row(0)
    )
    others = (fell - hits) / max(students - named, 1)
    if named:
        yield (
            f"Over {counted(record.height, unit)}, {hits:,} of the {named:,} students named "
            f"beforehand fell behind ({hits / named:.0%}), against {others:.0%} of the others. "
            f"Naming as many by the plain count of problems solved would have found "
            f"{count_hits:,.0f}." + (" A student counts each time." if record.height > 1 else "")
        )
    standing = standing_of(record)
    if standing == "unchecked":
        yield "That is too few cases to tell how good the list is."
    elif standing == "poor":
        yield "The list has done little better than chance here. Do not rely on its order."
    elif fell > hits:
        yield (
            "Use the list to decide whom to ask first. It is no all-clear for the rest: "
            f"{fell - hits:,} of the {fell:,} who fell behind were not on it."
        )
    worst = record.sort((pl.col("expected") - pl.col("fell_behind")).abs()).row(-1, named=True)
    yield (
        f"The chances also depend on how hard the {unit} proves. They were furthest off in "
        f"{spoken_name(worst['assignment'])}, where {worst['expected']:,.0f} were expected to "
        f"fall behind and {worst['fell_behind']:,} did."
    )


def exam_link(
    students: pl.DataFrame, marks: pl.DataFrame, cohort: str | None, whose: str
) -> ExamLink | None:
    """From a `ranked` list. None unless there are marks both on and off it."""
    marked = students.join(marks, on="student")
    named, mark = pl.col("named"), pl.col("mark")
    if marked["named"].n_unique() < 2:
        return None
    found = marked.select(
        students=pl.len(),
        named=named.sum(),
        named_mean=mark.filter(named).mean(),
        others_mean=mark.filter(~named).mean(),
        correlation=pl.corr("place", mark, method="spearman").fill_nan(0),
        count_correlation=pl.corr("count", mark, method="spearman").fill_nan(0),
    ).row(0, named=True)
    if found["correlation"] >= RELATED:
        verdict = "Students higher on the list tended to do worse in the exam"
    elif found["correlation"] <= -RELATED:
        verdict = "Students higher on the list tended to do better in the exam"
    else:
        verdict = "The order of the whole list says little about the exam"
    summary = (
        f"In {whose}, the {counted(found['named'], 'student')} named at this point of the course "
        f"had a mean exam mark of {found['named_mean']:.3g}, and the others "
        f"{found['others_mean']:.3g}. {verdict} (rank correlation {found['correlation']:.2f}; "
        f"{found['count_correlation']:.2f} for the plain count)."
    )
    return ExamLink(cohort=cohort, summary=summary, **found)
