"""What `auto` makes of a problem that nobody has tried."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from passcast import fit, make_course
from passcast.logistic import logit, sigmoid
from passcast.report.models import LIGHT_SETTINGS

SHORT = "def f(x):\n    return x + 1\n"
LONG = "def f(x):\n" + "    if x % 2:\n        x = x * x + 1\n" * 4 + "    return x\n"
WORDY = "# Adds one.\n\ndef f(a_long_name):\n    return a_long_name   +   1  # to the argument\n"


def course_with(passing, **columns):
    """An average student passes the first problems with these chances. The others are untried."""
    problems = pl.DataFrame(columns).with_columns(problem=pl.format("p{}x", pl.int_range(pl.len())))
    random = np.random.default_rng(0)
    chances = sigmoid(random.normal(size=(40, 1)) + logit(passing))
    rows = [
        {"student": f"s{student}", "problem": f"p{problem}x", "score": float(passed)}
        for (student, problem), passed in np.ndenumerate(random.random(chances.shape) < chances)
    ]
    return make_course(pl.DataFrame(rows), problems=problems)


def untried(course, fitted=None):
    model = fit(fitted or course, settings=LIGHT_SETTINGS, grade=False)
    return model.predict(course, ["s0"])["probability"].to_list()


def test_a_longer_solution_is_harder_before_the_course_has_shown_it():
    short, wordy, long = untried(course_with([0.6] * 3, solution=[SHORT] * 4 + [WORDY, LONG]))
    assert long < short - 0.05
    assert wordy == pytest.approx(short, abs=0.01), "names, comments and layout do not count"


def test_a_course_can_overrule_the_prior():
    short, long = untried(course_with([0.15, 0.9] * 8, solution=[SHORT, LONG] * 9))
    assert long > short + 0.1


def test_a_solution_says_nothing_where_the_fit_had_none_to_compare_it_with():
    course = course_with([0.6] * 3, solution=[None] * 3 + [SHORT, LONG])
    bare = replace(course, problems=course.problems.with_columns(solution=pl.lit(None, pl.String)))
    assert untried(course, fitted=bare) == untried(bare)


def test_a_new_problem_is_like_the_others_of_its_assignment():
    course = course_with([0.85, 0.25] * 4, assignment=["easy", "hard"] * 5)
    easy, hard = untried(course)
    assert easy > hard + 0.15
