"""Programs without any outcome count in forecasts, just as they do in the fit."""

from dataclasses import replace

import polars as pl
import pytest

from passcast import UserError, audit, early_warning, evaluate, fit, pass_rates
from passcast.course import make_course
from passcast.insights import mastery, recommend
from passcast.live import Live

pytestmark = pytest.mark.xdist_group("grading")

RIGHT, WRONG = "def f(x): return abs(x)", "def f(x): return x"
PROBLEMS = ["p1", "p2", "p3"]
WORK = {"ann": [RIGHT, RIGHT], "bob": [WRONG, WRONG], "cy": [RIGHT, WRONG, RIGHT]}


def course_with(**outcomes):
    rows = [
        {"student": student, "problem": problem, "code": code}
        for student, programs in WORK.items()
        for problem, code in zip(PROBLEMS, programs, strict=False)
    ]
    problems = {"problem": PROBLEMS, "language": "python", "entry": "f", "concepts": "signs"}
    return make_course(
        pl.DataFrame(rows).with_columns(**outcomes),
        problems=pl.DataFrame(problems),
        tests=pl.DataFrame({"problem": PROBLEMS, "test": "t", "input": "-1", "expected": "1"}),
    )


UNGRADED = course_with()
RECORDED = course_with(score=(pl.col("code") == RIGHT).cast(pl.Float64))


@pytest.fixture(scope="module")
def model():
    return fit(UNGRADED, "irt")


ANSWERS = {
    "predict": lambda model, course: model.predict(course),
    "replay": lambda model, course: model.replay(course).filter(pl.col("test").is_null()),
    "mastery": mastery,
    "recommend": recommend,
    "pass_rates": lambda model, course: pass_rates(model, course, ["p3"]),
    "warn": lambda _, course: early_warning(course).students,
}


@pytest.mark.parametrize("answer", ANSWERS.values(), ids=ANSWERS)
def test_answers_are_those_of_the_course_with_its_outcomes(model, answer):
    expected = answer(model, RECORDED)
    assert expected.height
    assert answer(model, UNGRADED).equals(expected)


@pytest.mark.parametrize("answer", [*ANSWERS.values(), lambda _, course: fit(course, "irt")])
def test_programs_that_cannot_be_run_are_named(model, answer, caplog):
    score = pl.when(pl.col("problem") != "p2").then(1.0)
    answer(model, replace(course_with(score=score), tests=UNGRADED.tests.clear()))
    assert caplog.text.count("leaves out 3 programs without an outcome, for problem p2") == 1


def test_a_program_with_an_outcome_gets_no_results(model):
    score = pl.when(pl.col("student") != "ann").then(pl.col("code") == RIGHT).cast(pl.Float64)
    assert set(model.replay(course_with(score=score)).drop_nulls("test")["student"]) == {"ann"}


def test_evaluate_audit_and_the_server_say_what_they_leave_out(model, caplog):
    with pytest.raises(UserError, match="nothing to score"):
        evaluate(UNGRADED)
    assert audit(UNGRADED).is_empty()
    with Live(model, UNGRADED) as live:
        assert live.forecast("ann")["problem"].n_unique() == len(PROBLEMS)
    assert caplog.text.count("leaves out 7 programs without an outcome") == 3
