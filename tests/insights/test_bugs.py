from dataclasses import replace

import polars as pl
import pytest
from lessons import program_course

from passcast import UserError, read_course
from passcast.grading import sandbox_problem
from passcast.insights import (
    BugCatalogue,
    bug_chances,
    bug_groups,
    evidence,
    exposures,
    forecast_bugs,
)
from passcast.insights.work import programs

SAME = ("def f(x):\n    return x\n", "neg big")
RENAMED = ("def f(value):  # easy\n    return value\n", "neg big")
PADDED = ("def f(x):\n    return x + 0\n", "neg big")
NEGATED = ("def f(x):\n    return -x\n", "pos")
RIGHT = ("def f(x):\n    return abs(x)\n", "")
LONE = ("def f(x):\n    return 7\n", "neg zero pos big")


@pytest.fixture
def course():
    firsts = [PADDED, SAME, RENAMED, NEGATED, NEGATED, LONE, RIGHT, RIGHT]
    return program_course({f"s{n}": [first, RIGHT] for n, first in enumerate(firsts)})


def test_first_submissions_that_fail_alike_form_a_bug(course):
    common, rare = bug_groups(course)
    assert (common.students, common.share, common.share_of_failures) == (
        ["s0", "s1", "s2"],
        3 / 8,
        0.5,
    )
    assert (common.code, common.failed, common.lacks) == (SAME[0], ["neg", "big"], ["abs"])
    assert (rare.rank, rare.students) == (2, ["s3", "s4"])


def test_structure_parts_programs_that_fail_the_same_tests():
    loop = "\n".join(
        ["import sys", *[f"for k in sys.argv[{n}:]: print(k, [1, 2])" for n in range(9)]]
    )
    histories = {f"s{n}": [first] for n, first in enumerate([SAME, SAME, *[(loop, "neg big")] * 2])}
    assert [bug.students for bug in bug_groups(program_course(histories))] == [
        ["s0", "s1"],
        ["s2", "s3"],
    ]


def test_different_wrong_answers_are_different_bugs():
    course = program_course({f"s{n}": [SAME] for n in range(4)})
    answer = pl.when(pl.col("submission") < "s2").then(pl.lit("None")).otherwise(pl.lit("-1"))
    course = replace(course, results=course.results.with_columns(actual=answer))
    assert [len(bug.students) for bug in bug_groups(course)] == [2, 2]


def test_a_later_program_joins_the_nearest_bug_or_none(course):
    later = program_course({"a": [NEGATED], "b": [RENAMED], "c": [LONE], "d": [(SAME[0], "zero")]})
    assert BugCatalogue.of(course, "abs").classify(programs(later, "abs")) == [2, 1, None, None]


def test_a_large_class_is_counted_whole(monkeypatch):
    monkeypatch.setattr("passcast.insights.bugs.MOST_CLUSTERED", 10)
    course = program_course({f"s{n:02}": [SAME if n < 30 else NEGATED] for n in range(50)})
    assert [len(bug.students) for bug in bug_groups(course)] == [30, 20]


def test_the_chance_of_failing_is_shared_out_by_each_students_weak_tests(course):
    passing = {"a": [0.4, 0.5, 1, 0.9, 0.5], "b": [0.4, 0.9, 1, 0.1, 0.9]}
    forecasts = pl.DataFrame(
        {"student": student, "test": test, "probability": float(chance)}
        for student, chances in passing.items()
        for test, chance in zip([None, "neg", "zero", "pos", "big"], chances, strict=True)
    )
    chance = {(s, rank): c for s, rank, c in bug_chances(bug_groups(course), forecasts).rows()}
    # For a: the shares 3/6, 2/6 and 1/6 are tilted by 0.5/0.3, 0.1/0.5 and 0.275/0.275.
    assert chance["a", 1] == pytest.approx(0.6 * 5 / (5 + 0.4 + 1))
    assert chance["b", 2] > chance["b", 1]


@pytest.mark.skipif(bool(sandbox_problem()), reason="needs a sandbox")
def test_actual_values_that_were_not_recorded_come_from_a_run(course):
    shown = exposures(course, bug_groups(course))[0]
    assert shown["test", "expected", "actual"].rows()[:2] == [
        ("neg", "3", "-3"),
        ("big", "100", "-100"),
    ]
    assert shown["verdict"].to_list() == ["wrong", "wrong", "pass"]


@pytest.fixture
def no_sandbox(monkeypatch):
    def refuse(*_):
        raise UserError("There is no sandbox.")

    monkeypatch.setattr(evidence, "run_programs", refuse)


@pytest.mark.usefixtures("no_sandbox")
def test_without_a_sandbox_the_record_serves(course):
    assert exposures(course, bug_groups(course))[0].row(0) == (
        "neg",
        "-3",
        "3",
        False,
        "wrong",
        None,
        None,
    )
    written = [
        "def f(q): return -q",
        "def f(q):\n  return -q",
        "def f(z):\n    return -z",
        RIGHT[0],
    ]
    forecasts = pl.DataFrame({"student": list("abcd"), "problem": "abs", "code": written})
    (bug,) = forecast_bugs(course, forecasts)
    assert (bug.students, bug.failed) == (["b", "c"], ["pos"])


def test_the_two_bugs_that_tiktoc_describes_are_found(shared):
    bugs = bug_groups(read_course(shared / "data" / "codeworkout"), ["25", "40"])
    assert "(a-b)==(b-c)" in "".join(bugs[0].code.split())
    assert any({"startsWith", "endsWith"} <= set(bug.uses) for bug in bugs if bug.problem == "40")
