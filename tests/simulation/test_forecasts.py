"""How simulated attempts inform `auto`."""

import json
from dataclasses import replace
from random import Random
from threading import Event

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import passcast
from passcast.course import make_course
from passcast.evaluation import Protocol
from passcast.evaluation.trials import Trial, run_trial
from passcast.grading import sandbox_problem
from passcast.live import Live
from passcast.simulation import simulator

pytestmark = pytest.mark.skipif(bool(sandbox_problem()), reason="there is no sandbox")

SOLUTION = """def f(n):
    if n < 10:
        return 0
    if n % 2 == 0 and n >= {limit}:
        return n // 2 + 1
    return 0
"""
TESTS = {"small": (3, 0), "odd": (31, 0), "even": (40, 21)}
"""Only `odd` catches `or` for `and`, which is the mistake in all of this class's code."""
QUICK = {"networks": 1, "network_epochs": 1, "profile_folds": 2}


def course_of(takers_of_last=0, solutions=True, students=24, fails_on_last="small", seed=0):
    """Four problems. A failing program fails one test, by chance except on the last problem."""
    random, submissions, results = Random(seed), [], []
    for student in range(students):
        for problem in range(3 + (student < takers_of_last)):
            right = SOLUTION.format(limit=20 + problem) + f"# by {student}\n"
            failed = fails_on_last if problem == 3 else random.choice(list(TESTS))
            attempts = [(right.replace(" and ", " or "), failed)] * ((student + problem) % 2)
            for code, test in [*attempts, (right, None)]:
                name = str(len(submissions))
                submissions.append((name, f"s{student}", f"p{problem}", code))
                results += [(name, own, "wrong" if own == test else "pass") for own in TESTS]
    problems = [
        (f"p{n}", "python", "f", SOLUTION.format(limit=20 + n) if solutions else None)
        for n in range(4)
    ]
    tests = [(f"p{n}", test, *map(str, cells)) for n in range(4) for test, cells in TESTS.items()]
    return make_course(
        pl.DataFrame(submissions, ["submission", "student", "problem", "code"], orient="row"),
        pl.DataFrame(results, ["submission", "test", "verdict"], orient="row"),
        problems=pl.DataFrame(problems, ["problem", "language", "entry", "solution"], orient="row"),
        tests=pl.DataFrame(tests, ["problem", "test", "input", "expected"], orient="row"),
    )


def fitted(course, **settings):
    return passcast.fit(course, settings=QUICK | settings, grade=False)


def chances(model, course, problem="p3"):
    return dict(model.predict(course, ["s0"], [problem]).select("test", "probability").rows())


@pytest.fixture(scope="module")
def course():
    return course_of()


@pytest.fixture(scope="module")
def model(course):
    return fitted(course)


@pytest.fixture(scope="module")
def plain(course):
    return fitted(course, simulation_weight=0)


@pytest.fixture
def simulated(monkeypatch):
    """The problems that are simulated from now on."""
    problems, simulate = [], simulator.simulated_attempts
    monkeypatch.setattr(simulator, "_kept", {})
    monkeypatch.setattr(
        simulator, "simulated_attempts", lambda c, p, m: problems.append(p) or simulate(c, p, m)
    )
    return problems


def test_the_test_that_catches_the_class_s_usual_mistake_is_the_hardest(course, model, plain):
    ours, without = chances(model, course), chances(plain, course)
    assert ours["odd"] < min(ours["even"], ours["small"], without["odd"]) - 0.1
    assert ours[None] == without[None]


def test_only_a_forecast_of_a_new_test_simulates_and_only_once(course, plain, simulated):
    model = fitted(course)
    assert chances(model, course, "p1") == chances(plain, course, "p1")
    model.for_target("solved").predict(course)
    fitted(course.where((pl.col("problem") != "p0") | (pl.col("student") == "s0")))
    assert simulated == []
    assert chances(model, course) == chances(fitted(course), course)
    assert simulated == ["p3"]


def test_without_a_sandbox_or_a_solution_nothing_changes(course, plain, monkeypatch, caplog):
    unsolved = course_of(solutions=False)
    assert chances(fitted(course), unsolved) == chances(plain, unsolved)
    monkeypatch.setattr(simulator, "sandbox_problem", lambda: "There is none.")
    assert chances(fitted(course), course) == chances(plain, course)
    assert not caplog.records


def test_a_solution_that_breaks_widely_has_more_tests_fail_together(course, model, monkeypatch):
    def failed_share(failed):
        attempts = pl.DataFrame({"weight": [1.0], "failed": [failed]})
        monkeypatch.setattr(simulator, "_kept", {})
        monkeypatch.setattr(simulator, "simulated_attempts", lambda *_: attempts)
        found = chances(model, replace(course, tests=course.tests.clone()))
        return sum(1 - found[test] for test in TESTS) / len(TESTS) / (1 - found[None])

    assert failed_share(["odd", "even"]) > failed_share(["odd"]) + 0.1


def test_real_results_take_over():
    """The class fails `small`, which is the opposite of what the simulated attempts do."""
    leads = []
    for takers in (0, 4, 10, 24):
        course = course_of(takers)
        found = chances(fitted(course), course)
        leads.append((1 - found["small"]) / (1 - found["odd"]))
    assert leads == sorted(leads)
    assert leads[0] < 1 < leads[2]


def test_a_saved_model_keeps_the_class_s_mistakes_but_no_code(course, model, tmp_path):
    model.save(tmp_path / "model")
    assert chances(passcast.load_model(tmp_path / "model"), course) == chances(model, course)
    state = (tmp_path / "model/state/auto.json").read_text()
    assert json.loads(state)["experience"]["mistakes"] == {"and-or": 36}
    assert "n % 2" not in state


def test_a_fit_learns_nothing_of_a_scored_problem_but_its_stand_in():
    """The last problem's failing programs and their results differ between the two courses."""
    one = course_of(24, solutions=False, fails_on_last="small")
    other = course_of(24, solutions=False, fails_on_last="even")
    is_last = pl.col("problem") == "p3"
    changed = pl.col("code").str.replace("n % 2 == 0 or n >=", "n % 2 == 0 and n >")
    other = replace(
        other,
        submissions=other.submissions.with_columns(
            code=pl.when(is_last).then(changed).otherwise("code")
        ),
    )

    def forecasts(course, split):
        protocol = Protocol(split=split, folds=4)
        fold = next(f for f in protocol.make_folds(course) if "p3" in f.rows["problem"])
        return run_trial(Trial(fold, "auto", protocol, QUICK)).filter(is_last)["probability"]

    assert forecasts(one, "problem").equals(forecasts(other, "problem"))
    assert not forecasts(one, "student").equals(forecasts(other, "student"))


def test_a_stand_in_is_never_a_scored_student_s_program(cli, tmp_path):
    course = course_of(24, solutions=False)
    for fold in Protocol(split="problem", folds=4).make_folds(course):
        authors = {f"s{code.split()[-1]}" for code in fold.history.problems["solution"]}
        assert authors.isdisjoint(fold.history.students["student"])
        assert_frame_equal(fold.train.problems, fold.history.problems)
    passcast.write_course(course, tmp_path / "course")
    run = cli("evaluate", tmp_path / "course", "--split", "problem", "--method", "item-mean")
    assert "one passing program of a training student stood in" in run.out


def test_a_server_answers_while_a_posted_problem_is_simulated(course, model, plain, monkeypatch):
    may_start, simulate = Event(), simulator.simulated_attempts
    with Live(model, course) as live:
        assert_frame_equal(live.forecast("s0"), model.predict(course, ["s0"]))
        monkeypatch.setattr(
            simulator, "simulated_attempts", lambda *a: may_start.wait() and simulate(*a)
        )
        live.add_problem({"problem": "p3", "solution": SOLUTION.format(limit=36)})
        try:
            assert_frame_equal(live.forecast("s0"), plain.predict(live.course(), ["s0"]))
        finally:
            may_start.set()
        finished = model.with_patience(60).predict(live.course(), ["s0"])
        assert_frame_equal(live.forecast("s0"), finished)
        assert not finished.equals(plain.predict(live.course(), ["s0"]))
