"""Programs without any outcome count in forecasts, just as they do in the fit."""

import polars as pl
import pytest

from passcast import UserError, early_warning, evaluate, fit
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


@pytest.mark.parametrize(
    "answer",
    [
        lambda model, course: model.predict(course),
        lambda model, course: model.replay(course).filter(pl.col("test").is_null()),
        lambda model, course: mastery(model, course),
        lambda model, course: recommend(model, course),
        lambda _, course: early_warning(course).students,
    ],
    ids=["predict", "replay", "mastery", "recommend", "warn"],
)
def test_answers_are_those_of_the_course_with_its_outcomes(model, answer):
    expected = answer(model, RECORDED)
    assert expected.height
    assert answer(model, UNGRADED).equals(expected)


def test_evaluate_and_the_server_say_what_they_leave_out(model, caplog):
    with pytest.raises(UserError, match="nothing to score"):
        evaluate(UNGRADED)
    with Live(model, UNGRADED) as live:
        assert live.forecast("ann")["problem"].n_unique() == len(PROBLEMS)
    assert caplog.text.count("leaves out 7 programs without an outcome") == 2
