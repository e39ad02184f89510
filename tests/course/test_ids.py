from dataclasses import replace

import polars as pl
import pytest

from passcast import UserError, make_course
from passcast.course.ids import known, nearest_note, problem_rows, rows_of

COURSE = make_course(
    pl.DataFrame({"student": ["bo", "ada", "bo", "12"], "problem": list("xxyx"), "score": 1.0})
)


@pytest.mark.parametrize("size", [3, 100])
def test_an_unknown_id_is_one_past_the_last_row(size):
    among = pl.Series([str(number) for number in range(size)])
    assert rows_of(pl.Series(["2", "x", "0"]), among).tolist() == [2, size, 0]
    assert rows_of(pl.Series(["x"]), among).tolist() == [size]


@pytest.mark.parametrize(
    ("problems", "rows"), [("", []), ("y", [1]), ("zx", [2, 0]), ("yzxy", [1, 2, 0, 1])]
)
def test_few_problems_find_their_rows_as_many_do(problems, rows):
    assert problem_rows(COURSE, pl.Series(list(problems), dtype=pl.String)).tolist() == rows


def test_a_span_holds_a_students_steps_and_is_empty_for_a_new_one():
    start, stop = COURSE.spans(pl.Series(["bo", "new", "ada"]))
    assert (stop - start).tolist() == [2, 0, 1]
    assert COURSE.steps[start[0] : stop[0]]["student", "problem"].rows() == [
        ("bo", "x"),
        ("bo", "y"),
    ]


def test_typed_ids_are_read_as_a_courses_files_are():
    assert known(COURSE, "student", [" ADA", "12.0", "ada"]) == ["ada", "12"]
    assert known(COURSE, "student", ["bo", "ada", "bo"]) == ["bo", "ada"]
    with pytest.raises(UserError, match=r"no student 'adda'\. The nearest is 'ada'\.$"):
        known(COURSE, "student", "adda")
    with pytest.raises(UserError, match=r"no problem 'loops'\.$"):
        known(COURSE, "problem", "loops")


@pytest.mark.parametrize("typed", ["Bo@x.org", "bo park", "77"])
def test_a_students_address_name_or_number_leads_to_their_id(typed):
    details = {"email": ["bo@x.org", None], "name": ["Bo Park", "Al"], "sid": ["77", "78"]}
    students = pl.DataFrame({"student": ["bo", "jo@x.org"], **details})
    with pytest.raises(UserError, match=rf"no student '{typed}'\. Their id is 'bo'\.$"):
        known(make_course(COURSE.submissions, students=students), "student", typed)


@pytest.mark.parametrize(("typed", "meant"), [("s-01x", "s-010"), ("s-102", "s-120")])
def test_the_nearest_id_is_the_fewest_typos_away(typed, meant):
    assert nearest_note(typed, ["s-001", "s-010", "s-120"]) == f" The nearest is '{meant}'."


def test_parts_of_a_course_share_its_catalogue_until_a_table_is_replaced():
    part = COURSE.of_students(["bo"])
    assert part.catalogue is COURSE.catalogue
    changed = replace(part, problems=part.problems.with_columns(concepts=pl.lit("loops")))
    assert changed.concepts["concept"].to_list() == ["loops", "loops"]
    assert COURSE.concepts.is_empty()
