from dataclasses import replace

import polars as pl
import pytest
from lessons import program_course

from passcast import make_course
from passcast.grading import sandbox_problem
from passcast.insights import bug_chances, bug_groups, diagnoses, exposures, forecast_bugs
from passcast.insights.bugs import own_mistakes, recurring_mistakes
from passcast.insights.diagnoses import diagnose

needs_sandbox = pytest.mark.skipif(bool(sandbox_problem()), reason="needs a sandbox")

CODE = "def f(x):\n    if x < 0:\n        return -x\n    return x\n"
RIGHT = (CODE, "")
PRINTS = (CODE.replace("return x", "print(x)"), "zero pos")
PRINTS_TOO = ("def f(value):  # easy\n    size = abs(value)\n    print(size)\n", "neg zero pos big")
NO_SIGN = (CODE.replace("-x", "x"), "neg big")
STUB = ("def f(x):\n    pass\n", "neg zero pos big")


@pytest.fixture
def course():
    firsts = [PRINTS_TOO, PRINTS, PRINTS, STUB, STUB, NO_SIGN, RIGHT, RIGHT]
    return program_course({f"s{n}": [first, RIGHT] for n, first in enumerate(firsts)})


@needs_sandbox
def test_programs_are_grouped_by_their_repair_whatever_tests_they_fail(course):
    common, stubs = bug_groups(course)
    assert "prints" in common.heading
    assert (common.students, common.share, common.share_of_failures) == (
        ["s0", "s1", "s2"],
        3 / 8,
        0.5,
    )
    assert (common.code, common.lines, common.failed) == (PRINTS[0], [4], ["zero", "pos"])
    assert common.left_out == 1  # the one who forgot the sign
    assert common.diff.endswith("-    print(x)\n+    return x\n")
    assert (stubs.rank, stubs.category, stubs.students, stubs.lines) == (
        2,
        "stub",
        ["s3", "s4"],
        [],
    )


@needs_sandbox
def test_a_value_that_was_not_recorded_comes_from_a_run(course):
    shown = exposures(course, bug_groups(course))[0]
    assert shown["test", "expected", "actual"].rows()[:2] == [
        ("zero", "0", "None"),
        ("pos", "5", "None"),
    ]
    assert shown["verdict"].to_list() == ["wrong", "wrong", "pass"]


@needs_sandbox
def test_a_bugs_chance_is_its_share_of_the_chance_of_failing(course):
    forecasts = pl.DataFrame({"student": "a", "test": [None, "neg"], "probability": [0.4, 0.9]})
    chances = bug_chances(bug_groups(course), forecasts)
    assert chances["rank"].to_list() == [1, 2]
    assert chances["chance"].to_list() == pytest.approx([0.6 * 3 / 6, 0.6 * 2 / 6])


@needs_sandbox
def test_forecast_programs_are_grouped_too(course):
    written = [PRINTS[0], CODE, PRINTS_TOO[0], NO_SIGN[0]]
    forecasts = pl.DataFrame({"student": list("abcd"), "problem": "abs", "code": written})
    [bug] = forecast_bugs(course, forecasts)
    assert (bug.students, bug.share) == (["a", "c"], 0.5)


@needs_sandbox
def test_a_mistake_recurs_when_it_is_made_on_several_problems(course):
    again = program_course({"s1": [PRINTS], "s5": [PRINTS], "s3": [STUB], "s7": [RIGHT]})
    renamed = {"problem": pl.lit("size"), "submission": pl.format("again {}", "submission")}
    both = replace(
        course,
        **{
            name: pl.concat(
                [
                    table,
                    again.tables[name].with_columns(
                        **{c: renamed[c] for c in renamed if c in table}
                    ),
                ]
            )
            for name, table in course.tables.items()
            if name not in ("students", "graph")
        },
    )
    found = diagnose(both, ["abs", "size"])
    [mistake] = recurring_mistakes(found).to_dicts()
    assert (sorted(mistake["students"]), mistake["repeaters"]) == (["s0", "s1", "s2", "s5"], ["s1"])
    assert mistake["diff"].endswith("-    print(x)\n+    return x\n")
    assert own_mistakes(found).rows() == [("s1", mistake["heading"], ["abs", "size"])]


def test_without_a_sandbox_the_latest_failures_are_grouped_by_message(monkeypatch):
    messages = {
        "a": "AssertionError: -3 != 3",
        "b": "Traceback (most recent call last):\n  File x\nAssertionError: -3 != 3",
        "c": "AssertionError: 0 != 3",
        "d": "AssertionError: 7 != 3",
        "e": "Test Failed: oops\nTypeError: bad operand",
        "f": "TypeError: another",
        "g": "IndexError: alone",
    }
    course = program_course({name: [STUB, NO_SIGN, RIGHT] for name in messages} | {"h": [RIGHT]})
    student = pl.col("submission").str.head(1)
    crashed = student.is_in(list("efg")) & (pl.col("verdict") == "wrong")
    results = course.results.with_columns(
        message=pl.when(pl.col("submission").str.ends_with("1")).then(student.replace(messages)),
        verdict=pl.when(crashed).then(pl.lit("error")).otherwise("verdict"),
    )
    monkeypatch.setattr(diagnoses, "sandbox_problem", lambda: "There is none.")
    groups = bug_groups(replace(course, results=results))
    assert {group.heading: group.students for group in groups} == {
        "fails `neg` with the message `-3 != 3`": ["a", "b"],
        "fails `neg`, each with another result": ["c", "d"],
        "stops with `TypeError`": ["e", "f"],
    }
    for group in groups:
        assert (group.category, group.share, group.code, group.diff) == (
            "symptom",
            0.25,
            NO_SIGN[0],
            None,
        )
        assert "neg" not in group.kind


@pytest.mark.parametrize(
    ("language", "obstacle", "chosen"),
    [("java", None, "dcb"), ("c", None, "d"), ("c", "None", "dcba")],
)
def test_the_latest_problems_are_repaired_as_far_as_their_language_allows(
    monkeypatch, language, obstacle, chosen
):
    problems = list("abcd")
    course = make_course(
        pl.DataFrame({"student": "s", "problem": problems, "code": "x", "score": 0.0}),
        problems=pl.DataFrame({"problem": problems, "language": language}),
        tests=pl.DataFrame({"problem": problems, "test": "t", "expected": "1"}),
    )
    monkeypatch.setattr(diagnoses, "MOST_WORK", 3)
    monkeypatch.setattr(diagnoses, "sandbox_problem", lambda: obstacle)
    assert diagnoses.affordable(course, ["d"], problems) == list(chosen)


def test_the_trouble_of_a_single_problem_does_not_lead_what_recurs():
    made = {"local": "aaaaab", "spread": "aabb", "single": "aaaaaaa"}
    rows = [(key, problem, f"s{n}") for key, own in made.items() for n, problem in enumerate(own)]
    found = pl.DataFrame(rows, ["key", "problem", "student"], orient="row").with_columns(
        category=pl.lit("mistake"), bugs=1
    )
    found = pl.concat([pl.DataFrame(schema=diagnoses.COLUMNS), found], how="diagonal_relaxed")
    assert recurring_mistakes(found)["key"].to_list() == ["spread", "local"]
