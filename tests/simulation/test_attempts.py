from dataclasses import replace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from passcast.course import make_course
from passcast.grading import sandbox_problem
from passcast.repairs import read_mistakes
from passcast.repairs.program import ParsedProgram
from passcast.simulation import (
    ClassMistakes,
    fragility,
    simulated_attempts,
    with_stand_in_solutions,
)
from passcast.simulation.attempts import FIRST_ROUND
from passcast.simulation.frequencies import PRIOR
from passcast.simulation.mutants import mutants_of
from passcast.syntax import parses

needs_sandbox = pytest.mark.skipif(bool(sandbox_problem()), reason="there is no sandbox")

COUNT = """def count(marks):
    total = 0
    for mark in marks:
        if mark >= 50 and mark < 90:
            total += 1
    return total
"""
COUNT_TESTS = {"usual": ("[70, 10]", "1"), "edge": ("[50]", "1"), "empty": ("[]", "0")}
GRADE = """def grade(n):
    if n < 0:
        return -1
    elif n > 9:
        n = 9
    else:
        n = abs(n) + 1
    return n
"""
JAVA = """public boolean ends(String a, String b) {
    a = a.toLowerCase();
    if (a.length() == 0) return false;
    else if (a.equals(b)) return true;
    return a.endsWith(b);
}"""
C = """#include <stdio.h>
int main() {
    int n, i, max;
    scanf("%d", &n);
    if (n > 3) i = 1; else i = 2;
    printf("Mean is\\t%.2f\\n", n / 2.0);
    return 0;
}"""
SOLUTIONS = [(COUNT, "python"), (GRADE, "python"), (JAVA, "java"), (C, "c")]


def course_with(solution, tests=COUNT_TESTS, work=(("a", "pass", None),), language="python"):
    rows = pl.DataFrame(
        list(work), dict.fromkeys(["student", "verdict", "code"], pl.String), orient="row"
    )
    problem = {"problem": "p", "language": language, "entry": "count", "solution": solution}
    return make_course(
        rows.with_columns(problem=pl.lit("p")),
        problems=pl.DataFrame([problem]),
        tests=pl.DataFrame(
            [("p", test, *cells) for test, cells in tests.items()],
            ["problem", "test", "input", "expected"],
            orient="row",
        ),
    )


def all_mutants(code, language, mistakes=None):
    return list(
        mutants_of(ParsedProgram(code, language), read_mistakes(), mistakes or ClassMistakes())
    )


def squeezed(code):
    return "".join(code.split())


@pytest.mark.parametrize(
    ("solution", "key", "part"),
    [
        (0, "boundary", "if mark > 50 and"),
        (0, "condition-too-wide", "if mark >= 50: total"),
        (0, "missing-check", "in marks: total += 1"),
        (0, "returns-in-loop", "total += 1 return total return total"),
        (0, "inside-loop", "in marks: total = 0 if"),
        (0, "empty-list", "first_item = list(marks)[0] total = 0"),
        (0, "stub", "def count(marks): return None"),
        (1, "missing-case", "(n): if n > 9: n = 9 else:"),
        (1, "missing-case", "return -1 else: n = abs"),
        (1, "misplaced", "if n > 9: n = 9 elif n < 0: return -1 else:"),
        (2, "misplaced", "if (a.equals(b)) return true; else if (a.length() == 0) return false;"),
        (1, "absolute-value", "n = n + 1"),
        (2, "letter-case", "a = a; if"),
        (2, "string-equality", "if (a == b)"),
        (2, "missing-case", "toLowerCase(); if (a.equals(b))"),
        (2, "position-out-of-range", "a.substring(a.length() - b.length()).equals(b)"),
        (2, "stub", "b) { return false; }"),
        (3, "missing-else", "i = 1; i = 2;"),
        (3, "format-line-break", '%.2f", n'),
        (3, "format-number", '\\t%f\\n"'),
        (3, "format-tabs", "is %.2f"),
    ],
)
def test_a_mistake_is_made_and_named(solution, key, part):
    mutants = all_mutants(*SOLUTIONS[solution])
    assert key in {mutant.key for mutant in mutants if squeezed(part) in squeezed(mutant.code)}


@pytest.mark.parametrize(("code", "language"), SOLUTIONS)
def test_mutants_differ_and_parse(code, language):
    codes = [mutant.code for mutant in all_mutants(code, language)]
    assert len({code, *codes}) == len(codes) + 1
    assert all(parses(each, language) for each in codes)


def test_the_prior_names_only_mistakes_of_the_catalogue():
    assert PRIOR.keys() <= {mistake.key for mistake in read_mistakes()}


def test_a_few_mutants_are_of_many_kinds():
    assert len({m.key for m in all_mutants(COUNT, "python")[:10]}) > 7


def test_a_change_that_several_students_needed_is_made_in_reverse():
    def bugs(times):
        bug = {"key": "change: a call lacks `abs`", "kind": "a call is wrong", "category": "change"}
        bug |= {"wrong": "secret($a)", "right": "abs($a)"}
        return ClassMistakes.of(pl.DataFrame({"bugs": [[bug]] * times + [[]]}))

    def made(times):
        return [m.kind for m in all_mutants(GRADE, "python", bugs(times)) if "secret(n)" in m.code]

    assert made(2) == ["a call is wrong"]
    assert made(1) == []
    assert bugs(2).counts == {"change: a call is wrong": 2}


def test_a_class_shows_its_mistakes_in_its_own_fixes():
    work = [
        ("a", "wrong", COUNT.replace(">=", ">")),
        ("a", "pass", COUNT),
        ("b", "wrong", COUNT.replace(" and ", " or ")),
        ("b", "wrong", COUNT.replace("0\n", "1\n")),
        ("b", "pass", COUNT),
        ("never fixed", "wrong", COUNT.replace(">=", ">")),
        ("right at once", "pass", COUNT),
    ]
    assert ClassMistakes.of_fixes(course_with(None, work=work)).counts == {
        "and-or": 1,
        "boundary": 1,
    }


@needs_sandbox
def test_each_attempt_has_the_tests_that_it_fails():
    attempts = simulated_attempts(course_with(COUNT), "p")

    def row(part):
        return attempts.filter(pl.col("code").str.contains(part, literal=True)).row(0, named=True)

    assert (row("mark > 50 and")["failed"], row("mark > 50 and")["line"]) == (["edge"], 4)
    assert row("mark <= 90")["failed"] == []
    assert row("list(marks)[0]")["failed"] == ["empty"]
    assert attempts["weight"].sum() == pytest.approx(1)
    assert attempts["weight"].is_sorted(descending=True)


@needs_sandbox
def test_a_mistake_weighs_more_in_a_class_that_makes_it():
    def weight(mistakes):
        attempts = simulated_attempts(course_with(COUNT), "p", mistakes)
        return attempts.filter(key="and-or")["weight"].sum()

    assert weight(ClassMistakes({"and-or": 50})) > 5 * weight(None)


@needs_sandbox
def test_the_teacher_s_own_mistakes_are_made_too(tmp_path):
    path = tmp_path / "mistakes.toml"
    path.write_text('[[mistake]]\nkey = "own"\nheading = "Old pass mark"\nchanges = [["40", "50"]]')
    attempts = simulated_attempts(replace(course_with(COUNT), mistakes_file=path), "p")
    assert attempts.filter(heading="Old pass mark")["code"].item() == COUNT.replace("50", "40")


@needs_sandbox
def test_slow_tests_get_fewer_attempts(monkeypatch):
    assert simulated_attempts(course_with(COUNT), "p").height > 4 * FIRST_ROUND
    monkeypatch.setattr("passcast.simulation.attempts.ENOUGH_SECONDS", -1)
    assert 0 < simulated_attempts(course_with(COUNT), "p").height <= FIRST_ROUND


@needs_sandbox
def test_submissions_make_no_difference():
    work = [(f"s{n}", "wrong", COUNT.replace(">=", ">")) for n in range(5)]
    assert_frame_equal(
        simulated_attempts(course_with(COUNT, work=work), "p"),
        simulated_attempts(course_with(COUNT), "p"),
    )


@pytest.mark.parametrize(
    "course",
    [
        course_with(None),
        course_with(COUNT.replace("50", "60")),
        course_with("def count(:"),
        course_with(COUNT, {"a name alone": (None, None)}),
        course_with(COUNT, language="haskell"),
        course_with("def count(marks): return " + "(" * 3000 + "1" + ")" * 3000),
    ],
    ids=["none", "wrong", "broken", "no tests to run", "other language", "too deep"],
)
def test_without_a_working_solution_there_is_nothing_and_no_noise(course, caplog):
    assert simulated_attempts(course, "p").is_empty()
    assert not caplog.records


def test_fragility_on_paper():
    failed = [[], ["a"], ["a", "b"], ["a", "b", "c", "d"]]
    attempts = pl.DataFrame({"weight": [0.5, 0.1875, 0.0625, 0.25], "failed": failed})
    assert fragility(attempts, 4) == ({"a": 1, "b": 0.625, "c": 0.5, "d": 0.5}, 0.3125)
    assert fragility(attempts[3], 4).severity is None
    assert fragility(attempts[0], 4) is None


def test_a_stand_in_is_an_unpatched_program_of_the_named_students():
    work = [
        ("hidden", "pass", "hidden"),
        ("patched", "wrong", "first"),
        ("patched", "pass", "patched"),
        *((name, "pass", name) for name in "abc"),
    ]
    course = course_with(None, work=work)
    students = ["patched", *"abc"]
    drawn = {
        with_stand_in_solutions(course, students, s).problems["solution"][0] for s in range(20)
    }
    assert drawn == set("abc")
    solved = replace(course, problems=course.problems.with_columns(solution=pl.lit(COUNT)))
    assert with_stand_in_solutions(solved, students).problems["solution"][0] == COUNT


@pytest.mark.parametrize(("solution", "language"), SOLUTIONS)
def test_an_attempt_is_a_program_that_a_student_might_write(solution, language):
    program = ParsedProgram(solution, language)
    mutants = list(mutants_of(program, read_mistakes(), ClassMistakes()))
    [function] = program.functions
    assert language == "java" or not any("System.out" in mutant.code for mutant in mutants)
    mixed_up = [mutant.code for mutant in mutants if mutant.key == "wrong-variable"]
    assert all(code.count(function) == solution.count(function) for code in mixed_up)
