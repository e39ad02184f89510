from dataclasses import replace

import polars as pl
import pytest
from classroom import TESTS, course_of, program

from passcast import UserError
from passcast.evaluation.code import behaviour, codebleu_by_fold, failures, score_code
from passcast.grading import sandbox_problem

COURSE = course_of({"a": [(0, []), (1, ["t2"])], "b": [(0, TESTS), (1, [])]}, problems=2)


def forecasts(*programs):
    whole = COURSE.outcomes("first").filter(pl.col("test").is_null())
    coded = whole.with_columns(code=pl.Series(programs), fold=pl.col("student") == "b")
    return pl.concat([coded, COURSE.outcomes("first").drop_nulls("test")], how="diagonal")


def test_folds_and_resampled_students_span_a_right_and_an_empty_student():
    table = forecasts(program([]), program(["t2"]), "", "")
    assert codebleu_by_fold(COURSE, table) == [1, 0]
    scores = score_code(COURSE, table)
    assert (scores["codebleu_low"], scores["codebleu_high"]) == (0, 1)
    assert 0 < scores["codebleu"] < 1
    assert scores["distinct_programs"] == 3 / 4


@pytest.mark.parametrize("recorded", [True, False])
def test_agreement_on_paper(recorded):
    if problem := sandbox_problem():
        pytest.skip(problem)
    scored = COURSE.submissions.with_columns(score=1.0)
    unrecorded = replace(COURSE, submissions=scored, results=COURSE.results.clear())
    table = forecasts(program([]), program(["t1"]), "", "def echo(:")
    scores = score_code(COURSE if recorded else unrecorded, table)
    assert scores["compiles"] == 2 / 4
    assert scores["test_agreement"] == (3 + 1 + 3 + 0) / 12
    assert scores["failing_test_agreement"] == (1 + 3) / 6
    assert scores["failed_tests_found"] == 3 / 4


def test_the_failing_program_beside_a_failing_classmate_on_paper():
    if problem := sandbox_problem():
        pytest.skip(problem)
    failed = {"a": ["t2"], "b": ["t1", "t2"], "c": TESTS, "d": []}
    course = course_of({student: [(0, tests)] for student, tests in failed.items()}, problems=1)
    guesses = pl.Series([program(["t0", "t2"]), program(["t2"]), None, program(TESTS)])
    whole = course.outcomes("first").filter(pl.col("test").is_null())
    scores = score_code(course, whole.with_columns(code=pl.lit(program([])), failing_code=guesses))
    assert scores["failing_code_given"] == 2 / 3  # d passes, so only a and b are scored
    assert scores["failing_code_tests_found"] == (1 + 1) / 3
    assert scores["failing_code_agreement"] == (2 + 2) / 6
    # The classmates of a are b and c, and those of b are a and c.
    assert scores["classmate_tests_found"] == (1 + 0.5 + 1) / 3
    assert scores["classmate_agreement"] == (1.5 + 2) / 6
    gain = [scores[f"failing_code_gain{end}"] for end in ("_low", "", "_high")]
    assert gain == pytest.approx([0, 0.5 / 6, 0.5 / 3])


def test_without_a_sandbox_only_behaviour_is_unknown(monkeypatch, caplog):
    def refuse(course, programs):
        raise UserError("there is no sandbox")

    monkeypatch.setattr(behaviour, "run_programs", refuse)
    table = forecasts(*COURSE.steps["code"]).with_columns(failing_code="code")
    scores = score_code(COURSE, table)
    unknown = {name for name, value in scores.items() if value is None}
    assert unknown == {*behaviour.SCORES, *failures.SCORES} - {"failing_code_given"}
    assert scores["codebleu"] == 1
    assert "no sandbox" in caplog.text


def test_without_runnable_tests_behaviour_is_unknown():
    course = replace(COURSE, tests=COURSE.tests.with_columns(expected=pl.lit(None, pl.String)))
    scores = score_code(course, forecasts(*COURSE.steps["code"]))
    assert (scores["codebleu"], scores["compiles"], scores["test_agreement"]) == (1, None, None)


def test_a_course_without_code_is_refused():
    bare = replace(
        COURSE, submissions=COURSE.submissions.with_columns(code=pl.lit(None, pl.String))
    )
    with pytest.raises(UserError, match="No scored submission has code"):
        score_code(bare, forecasts("a", "b", "c", "d"))
