import json
import re
from dataclasses import asdict, replace

import polars as pl
import pytest
from lessons import program_course

from passcast import UserError, hint, make_course, make_feedback, write_course
from passcast.grading import sandbox_problem
from passcast.insights import diagnoses

pytestmark = pytest.mark.skipif(bool(sandbox_problem()), reason="needs a sandbox")

RIGHT = "def f(x):\n    if x < 0:\n        return -x\n    return x\n"
ASKER = "def f(n):  # mine\n  if n < 0:\n    return -n\n  print(n)\n"


@pytest.fixture
def course():
    return program_course({"ann": [(ASKER, "zero pos")], "bob": [(RIGHT, "")]})


def test_each_step_tells_more_and_only_a_request_gives_the_change(course):
    first, second, third = (hint(course, "ann0", steps=steps) for steps in (1, 2, 3))
    assert [(test["input"], test["expected"]) for test in first.tests] == [("0", "0"), ("5", "5")]
    assert (first.lines, first.mistakes) == ({}, [])
    assert (second.lines, second.mistakes) == ({4: "  print(n)"}, [])
    assert "prints" in third.mistakes[0]
    assert hint(course, student="ann") == third
    assert "return n" not in repr(third)
    assert hint(course, "ann0", show_change=True).patched == ASKER.replace("print(n)", "return n")


def test_hidden_tests_are_only_counted_unless_asked_for():
    course = program_course({"ann": [(RIGHT.replace("-x", "x"), "neg big")], "bob": [(RIGHT, "")]})
    found = hint(course, "ann0", show_change=True)
    assert ([test["test"] for test in found.tests], found.hidden_tests) == (["neg"], 1)
    assert "100" not in repr(found)
    assert len(hint(course, "ann0", show_hidden=True).tests) == 2


def ungraded(programs, tests, **problem):
    return make_course(
        pl.DataFrame({"student": programs.keys(), "problem": "p", "code": programs.values()}),
        students=pl.DataFrame({"student": ["ann", "bo"], "name": ["Ann Lee", "Bo Li"]}),
        problems=pl.DataFrame([{"problem": "p", "language": "python", "entry": "f", **problem}]),
        tests=pl.DataFrame(
            tests, ["test", "input", "expected", "hidden"], orient="row"
        ).with_columns(problem=pl.lit("p")),
    )


@pytest.mark.parametrize(("statement", "is_shown"), [(None, False), ("Up to 65.", True)])
def test_a_change_never_brings_in_a_value_that_only_hidden_tests_have(statement, is_shown):
    solution = "def f(age):\n    return min(age, 65)\n"
    tests = [("young", "7", "7", False), ("old", "80", "65", True)]
    programs = {"ann": solution.replace("65", "64")}
    course = ungraded(programs, tests, solution=solution, statement=statement)
    found = hint(course, student="ann", show_change=True)
    assert list(found.lines) == [2]
    assert ("65" in repr(found)) == is_shown


@pytest.mark.parametrize("is_hidden", [True, False])
def test_a_change_never_spells_out_a_hidden_test_however_small_its_values(is_hidden):
    solution = "def f(n):\n    if n == 2:\n        return 1\n    return n * n\n"
    tests = [("three", "3", "9", False), ("two", "2", "1", is_hidden)]
    course = ungraded({"ann": "def f(n):\n    return n * n\n"}, tests, solution=solution)
    assert (hint(course, student="ann", show_change=True).diff is None) == is_hidden


def test_a_change_never_brings_in_a_classmates_name_however_short():
    solution = 'def f(x):\n    return len("Li") * x\n'
    programs = {"ann": 'def f(x):\n    return len("") * x\n'}
    course = ungraded(
        programs, [(str(n), str(n), str(2 * n), False) for n in range(5)], solution=solution
    )
    assert "Li" not in str(asdict(hint(course, student="ann", show_change=True)))


def test_a_problem_whose_tests_are_all_assertions_gets_repairs_too():
    course = ungraded(
        {"ann": ASKER}, [(str(n), None, None, False) for n in (-2, 3)], solution=RIGHT
    )
    calls = pl.Series(["assert f(-2) == 2", "assert f(3) == 3"])
    course = replace(course, tests=course.tests.with_columns(call=calls))
    assert hint(course, student="ann").lines == {4: "  print(n)"}


def test_an_unwritten_program_is_not_given_the_solution():
    course = program_course({"ann": [("def f(x):\n    pass\n", "neg")], "bob": [(RIGHT, "")]})
    found = hint(course, "ann0", show_change=True)
    assert (found.lines, found.diff, found.patched) == ({}, None, None)
    assert "not written" in found.mistakes[0]


def test_without_a_sandbox_a_hint_claims_no_more_than_the_message_shows(course, monkeypatch):
    monkeypatch.setattr(diagnoses, "sandbox_problem", lambda: "There is none.")
    course = replace(course, results=course.results.with_columns(message=pl.lit("KeyError: 1")))
    found = hint(course, "ann0", show_change=True)
    assert (len(found.tests), found.lines, found.mistakes, found.diff) == (2, {}, [], None)
    assert "dictionary" in found.advice
    assert not found.was_run


@pytest.mark.parametrize("asked", [{"submission": "bob0"}, {"submission": "x"}, {}])
def test_only_a_failing_submission_gets_a_hint(course, asked):
    with pytest.raises(UserError):
        hint(course, **asked)


def test_the_command_prints_the_steps(cli, course, tmp_path):
    write_course(course, tmp_path)
    text = cli("hint", tmp_path, "ann0").out
    assert text.index("fails the test zero") < text.index("4    print(n)") < text.index("prints")
    assert "return n" not in text
    assert "+  return n" in cli("hint", tmp_path, "ann0", "--show-change").out
    assert json.loads(cli("hint", tmp_path, "--student", "ann", "--json").out)["diff"] is None


def test_a_record_of_bare_verdicts_gets_the_programs_values_from_a_run(course):
    assert course.results["actual"].count() == 0
    assert [test["actual"] for test in hint(course, "ann0", steps=1).tests] == ["None", "None"]


def forgets_the_empty_list(is_hidden):
    tests = [(f"t{n}", f"[{n}, 5]", str(n), False) for n in range(4)]
    return ungraded(
        {"ann": "def f(v):\n    return v[0]\n"},
        [*tests, ("last", "[]", "0", is_hidden)],
        solution="def f(v):\n    if not v:\n        return 0\n    return v[0]\n",
    )


@pytest.mark.parametrize("is_hidden", [True, False])
def test_the_name_of_a_mistake_never_spells_out_a_hidden_input(is_hidden):
    course = forgets_the_empty_list(is_hidden)
    [kind] = hint(course, student="ann").mistakes
    assert ("empty" in kind) != is_hidden


TWICE = "int twice(int n) {\n    return 2 * n;\n}\n"


@pytest.mark.parametrize(
    ("language", "wrong", "message", "line"),
    [
        ("c", TWICE.replace("int n", "int n, int k"), "call: too few arguments", 1),
        ("c", TWICE.removesuffix("}\n"), "at end of input", 2),
        ("cpp", TWICE.replace("twice", "Twice"), "was not declared", 1),
    ],
)
def test_a_compilers_message_quotes_no_test_and_nothing_of_the_grader(
    language, wrong, message, line
):
    tests = [("secret", "4177", "8354", True), ("one", "1", "2", False)]
    course = ungraded({"ann": wrong}, tests, language=language, entry="twice", solution=TWICE)
    found = hint(course, student="ann")
    assert message in found.tests[0]["message"]
    assert not re.search("4177|passcast|calls.inc", repr(found), re.IGNORECASE)
    assert (list(found.lines), len(found.mistakes)) == ([line], 1)


def test_a_change_is_not_shown_where_its_one_line_is_the_whole_solution():
    solution = 'def f(s):\n    return "".join(w[0].upper() + "." for w in s.split())\n'
    wrong = (
        'def f(s):\n    r = ""\n    for w in s.split():\n        r += w[0] + "."\n    return r\n'
    )
    tests = [("a", '"al"', '"A."', False), ("b", '"jo de"', '"J.D."', False)]
    found = hint(
        ungraded({"ann": wrong}, tests, solution=solution), student="ann", show_change=True
    )
    assert found.mistakes
    assert "join" not in repr(found)


@pytest.mark.parametrize("is_hidden", [True, False])
def test_a_sheets_repeated_mistakes_never_spell_out_a_hidden_input(is_hidden):
    one = forgets_the_empty_list(is_hidden)
    submissions, problems, tests = (
        pl.concat([table, table.with_columns(problem=pl.lit("q"))])
        for table in (one.submissions["student", "problem", "code"], one.problems, one.tests)
    )
    sheet = make_feedback(make_course(submissions, problems=problems, tests=tests)).sheets["ann"]
    assert ("What to watch for" in sheet, "empty list" in sheet) == (not is_hidden, not is_hidden)


def test_a_sheet_says_that_a_program_does_not_compile_and_blames_no_test():
    course = ungraded({"ann": "def f(n)\n    return n\n"}, [("t", "731", "731", False)])
    sheet = make_feedback(course).sheets["ann"]
    assert "Your latest submission does not compile" in sheet
    assert ("SyntaxError" in sheet, "731" in sheet) == (True, False)
