"""A lab of several functions as several problems."""

import polars as pl
import pytest

from passcast import UserError
from passcast.course.parts import belongs
from passcast.importers import import_course, import_into

LAB = {
    "lab2/problem.toml": 'parts = ["sum", "digit_sum"]',
    "lab2/tests.txt": "test_sum_small\ntest_digit_sum_zero (hidden)\n",
}


def log(*tests):
    rows = {"student": "ada", "problem": "lab2", "time": "2026-01-05 10:00", "code": "x"}
    return pl.DataFrame(rows | {"test": tests, "verdict": ["pass", "wrong"]})


def test_a_pattern_names_tests_or_classes():
    assert belongs("TestDigitSum.test_zero", "*digit_sum*")
    assert belongs("TestAll.test_zero", "test_one;test_z*")
    assert not belongs("test_digit_sum", "*sum*;!*digit_sum*")
    assert belongs("anything", None)


@pytest.mark.parametrize("turns", ["pl", "p l", "l p", "l p l p"])
def test_a_submission_counts_for_each_part_with_that_parts_tests(files, tmp_path, turns):
    sources = {"p": files(LAB), "l": log("test_sum_small", "test_digit_sum_zero")}
    for turn in turns.split():
        course = import_into(tmp_path / "course", [sources[it] for it in turn]).course
    assert course.attempts["problem", "passed"].rows() == [
        ("lab2.sum", True),
        ("lab2.digit_sum", False),
    ]
    assert course.problems["problem", "assignment"].rows() == [
        ("lab2.sum", "lab2"),
        ("lab2.digit_sum", "lab2"),
    ]
    assert course.tests["problem", "hidden"].rows() == [
        ("lab2.sum", None),
        ("lab2.digit_sum", True),
    ]


def test_a_test_of_no_part_is_refused(files):
    with pytest.raises(UserError, match="'test_style' of lab2 is in none of its parts"):
        import_course([files(LAB), log("test_sum_small", "test_style")])


def test_the_import_that_divides_a_courses_lab_says_so(files, tmp_path):
    import_into(tmp_path / "course", log("test_sum_small", "test_digit_sum_zero"))
    first, again = (import_into(tmp_path / "course", files(LAB)).account() for _ in range(2))
    assert "Divided lab2 into lab2.sum, lab2.digit_sum." in first
    assert "Divided" not in again
