from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from lessons import program_course

from passcast import UserError, write_course
from passcast.course import make_course
from passcast.grading import sandbox_problem
from passcast.insights import audit, try_test

VERDICTS = {"+": "pass", "-": "wrong", "c": "compile_error"}
needs_sandbox = pytest.mark.skipif(bool(sandbox_problem()), reason="needs a sandbox")


def course_of(**problems):
    """For each problem, a string of outcomes per student, with a character for each test."""
    submissions, results = [], []
    for problem, rows in problems.items():
        for student, row in enumerate(rows):
            submissions.append((str(student), problem, f"{problem}{student}"))
            results += [(f"{problem}{student}", f"t{n}", VERDICTS[c]) for n, c in enumerate(row)]
    return make_course(
        pl.DataFrame(submissions, ["student", "problem", "submission"], orient="row"),
        pl.DataFrame(results, ["submission", "test", "verdict"], orient="row"),
    )


def test_idle_duplicate_and_essential_tests():
    table = audit(course_of(p=["++++", "+--+", "+++-", "cccc"]))
    assert table["runs", "failures", "idle", "same_as", "essential"].rows() == [
        (3, 0, True, None, False),
        (3, 1, False, None, True),
        (3, 1, False, "t1", False),
        (3, 1, False, None, True),
    ]


def test_a_program_that_passes_nothing_does_not_make_a_test_useful():
    assert audit(course_of(p=["++", "+-", "--"]))["failures", "idle"].rows() == [
        (1, True),
        (2, False),
    ]


def test_with_nothing_but_passes_no_test_is_essential():
    assert audit(course_of(p=["++", "++"]))["idle", "essential"].rows() == [(True, False)] * 2


def test_tests_that_nobody_passes_are_broken_and_make_no_other_test_needless():
    table = audit(course_of(p=["++--"] * 4 + ["+---"] * 20))
    assert table["broken", "idle", "same_as", "essential", "advice"].rows() == [
        (False, True, None, False, "delete"),
        (False, False, None, True, "keep"),
        (True, False, None, False, "mend"),
        (True, False, None, False, "mend"),
    ]


def test_a_few_submissions_condemn_no_test():
    assert set(audit(course_of(p=["+++-", "+---"]))["advice"]) == {"keep"}


def test_of_two_tests_that_always_agree_the_first_is_kept():
    course = course_of(p=["+++"] + ["+--"] * 20)
    assert audit(course)["advice"].to_list() == ["delete", "keep", "delete"]
    guarded = replace(course, tests=course.tests.with_columns(hidden=pl.col("test") == "t2"))
    assert audit(guarded)["advice"].to_list() == ["delete", "keep", "keep"]


@pytest.mark.parametrize("seed", range(10))
def test_the_essential_tests_catch_everything_and_no_fewer_do(seed):
    fails = np.random.default_rng(seed).random((25, 8)) < 0.4
    chosen = audit(course_of(p=["".join(np.where(row, "-", "+")) for row in fails]))["essential"]
    wrong = fails[fails.any(1)]
    assert wrong[:, chosen.to_numpy()].any(1).all()
    assert not any(
        wrong[:, fewer].any(1).all() for fewer in combinations(range(8), chosen.sum() - 1)
    )


def test_a_test_that_the_stronger_students_fail_is_misleading():
    suspect = ["+++-"] * 12 + ["---+"] * 12
    for course in (course_of(p=suspect), course_of(p=suspect, q=["++"] * 12 + ["--"] * 12)):
        assert audit(course, ["p"])["misleading"].to_list() == [False, False, False, True]


@pytest.fixture
def accepted():
    lucky = "def f(x):\n    return -x if x < -1 else x\n"
    return program_course(
        {"ann": [("def f(x):\n    return x\n", "neg big"), (lucky, "")], "bob": [("f = abs", "")]}
    )


@needs_sandbox
def test_a_new_test_catches_an_accepted_program(accepted, cli, tmp_path):
    runs = try_test(accepted, "abs", "-1")
    assert runs["submission", "caught", "expected", "actual"].rows() == [
        ("ann0", False, "1", "-1"),
        ("ann1", True, "1", "-1"),
        ("bob0", False, "1", None),
    ]
    assert try_test(accepted, "abs", "f(-1) + 1", is_call=True)["caught"].arg_true().len() == 1
    write_course(accepted, tmp_path)
    done = cli("audit", tmp_path, "--problem", "abs", "--input", "-1", "--expected", "1")
    assert "catch 1 of 2 accepted" in done.err
    assert done.out.splitlines()[1].startswith("ann1,ann,wrong")


@needs_sandbox
def test_an_input_that_breaks_the_solution_is_refused(accepted):
    with pytest.raises(UserError, match="solution of 'abs' fails"):
        try_test(accepted, "abs", "'text'")


def test_the_command_writes_the_audit(accepted, cli, tmp_path):
    write_course(accepted, tmp_path)
    assert len(cli("audit", tmp_path).out.splitlines()) == 5
    assert "one --problem" in cli("audit", tmp_path, "--input", "1").err


def test_the_students_keep_one_visible_test():
    course = course_of(p=["+++"] + ["++-"] * 20)
    guarded = replace(course, tests=course.tests.with_columns(hidden=pl.col("test") == "t2"))
    assert audit(guarded)["advice"].to_list() == ["keep", "delete", "keep"]
