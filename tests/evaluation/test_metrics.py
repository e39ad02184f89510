import math

import numpy as np
import polars as pl
import pytest

from passcast.evaluation import calibration_bins, paired_difference, score, score_groups


def table(passed, probability, **columns):
    defaults = {"student": [f"s{i}" for i in range(len(passed))], "problem": "p", "test": None}
    values = {"passed": [bool(y) for y in passed], "probability": probability}
    return pl.DataFrame(defaults | values | columns).cast({"test": pl.String})


def test_the_metrics_of_four_rows():
    scores = score(table([1, 1, 0, 0], [0.8, 0.4, 0.4, 0.5]))
    assert scores["auc"] == (2 + 0.5) / 4
    assert scores["log_loss"] == pytest.approx(-math.log(0.8 * 0.4 * 0.6 * 0.5) / 4)
    assert scores["accuracy"] == 0.5
    assert scores["f1"] == 2 * 1 / (2 + 2)
    assert scores["calibration_error"] == pytest.approx((0.2 + 2 * 0.1 + 0.5) / 4)


def test_within_item_auc_weights_items_by_their_pairs():
    rows = table([1, 0, 1, 0, 0, 0], [0.1, 0.2, 0.9, 0.8, 0.7, 0.6], problem=list("aabbbb"))
    assert score(rows)["within_item_auc"] == 3 / 4


def test_auc_is_per_test_and_problem_auc_is_not():
    rows = table([1, 0, 1, 0], [0.9, 0.1, 0.1, 0.9], test=[None, None, "t", "t"])
    assert (score(rows)["auc"], score(rows)["problem_auc"]) == (0, 1)


@pytest.mark.parametrize("seed", range(5))
def test_auc_equals_a_count_over_all_pairs(seed):
    random = np.random.default_rng(seed)
    passed, probability = random.random(80) < 0.6, random.integers(10, size=80) / 10
    margins = probability[passed][:, None] - probability[~passed]
    expected = (np.sign(margins).mean() + 1) / 2
    assert score(table(passed, probability), 0)["auc"] == pytest.approx(expected)


def test_auc_is_undefined_without_a_failure():
    assert score(table([1, 1], [0.3, 0.6]))["auc"] is None


def test_intervals_resample_students_so_repeated_rows_do_not_narrow_them():
    random = np.random.default_rng(0)
    rows = table(random.random(50) < 0.5, random.random(50))
    once, repeated = score(rows), score(pl.concat([rows] * 10))
    assert once["auc_low"] < once["auc"] < once["auc_high"]
    assert repeated["auc_low"] == pytest.approx(once["auc_low"])


def test_a_paired_difference_cancels_what_both_share():
    rows = table([1, 0, 1, 0, 0], [0.9, 0.8, 0.3, 0.2, 0.5])
    assert paired_difference(rows, rows.with_columns(pl.col("probability") / 2)) == (0, 0, 0)
    with pytest.raises(ValueError, match="same rows"):
        paired_difference(rows, rows.head(4))


def test_calibration_bins_have_equal_counts():
    bins = calibration_bins(table([0, 1] * 50, np.linspace(0, 1, 100)))
    assert bins["rows"].to_list() == [10] * 10
    assert bins["observed"].to_list() == [0.5] * 10


def test_small_groups_are_hidden():
    rows = table([0, 1] * 9 + [1], [0.5] * 19)
    students = rows.select("student", group=pl.Series(["large"] * 10 + ["small"] * 9))
    assert [group["group"] for group in score_groups(rows, students)] == ["large"]
