"""The leak check finds faults that were planted for it."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from classroom import TESTS, classroom, course_of

from passcast.course import write_course
from passcast.evaluation import check_method
from passcast.methods.baselines import ItemMean, Random

COURSE = classroom(20)
LEAK = "ignores the asked step and all later ones"


def peeking_at(value, step="seen"):
    class Peeks(Random):
        def forecast(self, course, queries):
            steps = course.steps.select("student", "step", value=value.cast(pl.Float64))
            asked = queries.with_columns(step=step)
            found = asked.join(steps, on=["student", "step"], how="left", maintain_order="left")
            return found["value"].fill_null(0.5).to_numpy()

    return Peeks


def failed(method, course=COURSE):
    return check_method(method, course).drop_nulls()["check"].to_list()


@pytest.mark.parametrize(
    "value",
    [pl.col("passed"), pl.col("time").dt.day() / 31, 1 / pl.col("code").str.len_chars()],
    ids=["outcome", "time", "code"],
)
def test_reading_the_asked_step_is_a_leak_and_reading_the_one_before_is_not(value):
    assert LEAK in failed(peeking_at(value))
    assert failed(peeking_at(value, pl.col("seen") - 1)) == []


def test_ignoring_seen_fails_only_at_the_assignment_horizon():
    class UpToTheProblem(Random):
        def forecast(self, course, queries):
            before = pl.col("problem").str.slice(1).cast(pl.Int64, strict=False) - 1
            return peeking_at(pl.col("passed"), before).forecast(self, course, queries)

    unassigned = COURSE.problems.with_columns(assignment=pl.lit(None, pl.String))
    for course in (COURSE, replace(COURSE, problems=unassigned)):
        assert failed(UpToTheProblem, course) == ["obeys the assignment horizon"]


@pytest.mark.parametrize("step", [1, 3, 10])
def test_a_leak_at_a_single_step_is_found(step):
    at_one_step = pl.when(pl.col("seen") == step).then("seen")
    assert LEAK in failed(peeking_at(pl.col("passed"), at_one_step))


def test_a_leak_in_short_histories_alone_is_found():
    lengths = [3 if number % 4 == 0 else 8 for number in range(80)]
    course = course_of({str(n): [(p, []) for p in range(k)] for n, k in enumerate(lengths)})
    in_short = pl.when(pl.len().over("student") == 3).then("passed")
    assert LEAK in failed(peeking_at(in_short), course)


def test_a_teams_return_to_a_problem_is_no_leak():
    course = course_of({str(n): [(0, TESTS), (1, []), (0, []), (2, [])] for n in range(5)})
    teams = replace(course, submissions=course.submissions.with_columns(team="student"))
    assert failed(peeking_at(pl.col("passed"), pl.col("seen") - 1), teams) == []


def test_a_leak_behind_a_cache_of_students_is_found():
    class Remembers(Random):
        rates = None

        def forecast(self, course, queries):
            if self.rates is None:
                self.rates = dict(course.steps.group_by("student").agg(pl.mean("passed")).rows())
            return np.array([self.rates.get(student, 0.5) for student in queries["student"]])

    assert failed(Remembers) == ["remembers nothing from an earlier forecast"]


def test_answers_in_another_order_than_the_queries_are_found():
    class Sorts(Random):
        def forecast(self, course, queries):
            return queries.sort("student", "seen")["seen"].to_numpy() / 100

    assert failed(Sorts) == ["ignores other students and other queries"]


def test_a_logit_is_not_a_probability():
    class Logits(Random):
        def forecast(self, course, queries):
            return np.where(queries["seen"] == 2, -1.0, 0.5)

    assert failed(Logits) == ["gives a probability for each query"]


def test_an_error_fails_its_own_check_and_the_others_still_run():
    class KnowsOnlyItsProblems(Random):
        def forecast(self, course, queries):
            return np.array([1 / (2 + int(problem[1:])) for problem in queries["problem"]])

    ((check, fault),) = check_method(KnowsOnlyItsProblems, COURSE).drop_nulls().rows()
    assert check == "forecasts new students and problems"
    assert fault.startswith("it raised ValueError(")
    assert "test_leaks.py, line" in fault


def test_a_forecast_that_depends_on_the_other_queries_is_found():
    class Counts(Random):
        def forecast(self, course, queries):
            return np.full(queries.height, 1 / queries.height)

    assert failed(Counts) == ["ignores other students and other queries"]


def test_state_that_is_lost_in_saving_is_found():
    class Forgets(ItemMean):
        def load(self, folder):
            super().load(folder)
            self.rates = self.rates.clear()

    assert failed(Forgets) == ["reloads unchanged"]


def test_the_command_fails_with_the_check(cli, tmp_path, monkeypatch):
    write_course(COURSE, tmp_path)
    assert cli("check-method", "random", tmp_path).status == 0
    monkeypatch.setattr(Random, "forecast", peeking_at(pl.col("passed")).forecast)
    run = cli("check-method", "random", tmp_path)
    assert run.status == 1
    assert "when the steps from 0 on were removed" in run.out
