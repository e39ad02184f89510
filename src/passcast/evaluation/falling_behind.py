"""Scores for the early warning, beside the plain count of problems solved."""

import polars as pl

from passcast.course import Course
from passcast.errors import UserError
from passcast.evaluation.metrics import paired_difference, score
from passcast.warning import early_warning

BOUNDS = ("", "_low", "_high")


def evaluate_warning(course: Course) -> pl.DataFrame:
    """A row for the count and one for the early warning, on the class's recent assignments.

    Each assignment is forecast from what came before it, so nothing needs to be held out. The
    lists are judged within each assignment: `auc` compares only students on the same one.
    """
    found = early_warning(course, grade=False)
    if not found.past_lists:
        raise UserError("There is nothing to score: the class has not done two assignments yet.")
    rows = pl.concat(
        students.with_columns(problem=pl.lit(name)) for name, students in found.past_lists.items()
    ).with_columns(test=pl.lit(None, pl.String), passed=~pl.col("fell_behind"))
    by_count, by_list = (
        rows.with_columns(probability=pl.col(order).rank() / pl.len())
        for order in ("count", "place")
    )
    named, hits, count_hits = found.record.select("named", "hits", "count_hits").sum().row(0)
    chances = score(rows.with_columns(probability=1 - pl.col("behind")))

    def scores(method: str, ordered: pl.DataFrame, found_behind: float) -> dict[str, object]:
        figures = score(ordered)
        gain = paired_difference(ordered, by_count, "within_item_auc")
        return {
            "method": method,
            "students": figures["students"],
            "rows": figures["rows"],
            **{
                name + bound: figures["within_item_auc" + bound]
                for name in ("auc", "problem_auc")
                for bound in BOUNDS
            },
            **{"auc_gain" + bound: value for bound, value in zip(BOUNDS, gain, strict=True)},
            "named": named,
            "named_fell_behind": found_behind / named if named else None,
        }

    # The count gives no chances, so only the warning has the figures that judge them.
    of_chances = {
        name + bound: chances[name + bound]
        for name in ("log_loss", "calibration_error")
        for bound in BOUNDS
    }
    return pl.DataFrame(
        [scores("count", by_count, count_hits), scores("early-warning", by_list, hits) | of_chances]
    )
