from datetime import UTC, datetime

import polars as pl
import pytest

from passcast.course import cells
from passcast.course.times import UnclearDatesError, times

MOMENT = datetime(2026, 1, 31, 14, 5, 9, tzinfo=UTC)


@pytest.mark.parametrize(
    "spelling",
    [
        *("2026-01-31T14:05:09Z", " 2026-01-31 14:05:09 ", "2026-01-31T08:05:09-06"),
        *("2026-01-31 19:35:09 +05:30", "2026-01-31 16:05:09 UTC+2", "2026-01-31 14:05:09 UTC"),
        *("2026-01-31 06:05:09 PST", "31/01/2026 14:05:09", "1/31/26 2:05:09 PM"),
        *("31.01.2026 14:05:09", "2026/01/31 14:05:09", "Sat, 31 Jan 2026 15:05:09 +0100"),
        *("1769868309", "1769868309000", "46053.586909722", "20260131140509"),
    ],
)
def test_a_time_in_any_spelling(spelling):
    assert times(pl.Series([spelling, None])).to_list() == [MOMENT, None]


@pytest.mark.parametrize("spelling", ["soon", "14:05", "2026-02-30", "2026-01-31 14:05 IST"])
def test_what_is_not_a_time_is_null(spelling):
    assert times(pl.Series([spelling])).to_list() == [None]


def test_one_clear_date_settles_its_column():
    assert times(pl.Series(["01/02/2026", "13/02/2026"])).dt.month().to_list() == [2, 2]
    assert times(pl.Series(["01/02/2026", "01/13/2026"])).dt.month().to_list() == [1, 1]


@pytest.mark.parametrize("dates", [["01/02/2026", "03/02/2026"], ["13/01/2026", "01/14/2026"]])
def test_day_and_month_are_never_guessed(dates):
    with pytest.raises(UnclearDatesError):
        times(pl.Series(dates))


def test_the_user_settles_day_and_zone():
    read = times(pl.Series(["01/02/2026 10:00", "2026-01-02 10:00"]), True, "Europe/Lisbon")
    assert read.dt.month().to_list() == [2, 1]
    summer = times(pl.Series(["2026-07-01 10:00:00", "1 July 2026 10:00"]), zone="Europe/Lisbon")
    assert summer.dt.hour().to_list() == [9, 9]


def test_numbers():
    spelled = pl.Series(["0,5", " 50 %", "1/2", "5e-1", "NaN", "inf", "1/0", "half"])
    assert cells.numbers(spelled).to_list() == [0.5] * 4 + [None] * 4
    assert cells.numbers(pl.Series(["1,000", "0,125"])).to_list() == [1, 0.125]
    assert cells.numbers(pl.Series(["1,200", "800"])).to_list() == [None, 800]


def test_verdicts():
    passes = ["AC", "ok", " Accepted ", "TRUE", "1", "1.0"]
    others = ["0", "Wrong answer on test 3", "TIME_LIMIT_EXCEEDED", "CE", "Pending", "great", "10"]
    assert cells.verdicts(pl.Series(passes + others)).to_list() == [
        *["pass"] * 6,
        *["wrong", "wrong", "timeout", "compile_error", "ungraded", None, None],
    ]
    assert cells.verdicts(pl.Series(["0"]), {"0": "pass"}).to_list() == ["pass"]


def test_labels():
    assert cells.labels(pl.Series([" 007\xa0", "Jose\u0301", " "])).to_list() == [
        "007",
        "José",
        None,
    ]
    assert cells.labels(pl.Series([12.0, float("nan")])).to_list() == ["12", None]
