import json
import random

import pytest
from lessons import program_course

from passcast import UserError, write_course
from passcast.demo import demo_course
from passcast.insights import HintBook, hint
from passcast.insights.edits import Edit, Program
from passcast.syntax import parses

BUGGY = "def f(x):\n    if x < 0:\n        return x\n    return x\n"
FIXED = "def f(x):\n    if x < 0:\n        return -x\n    return x\n"
REWRITTEN = "def f(x):\n    y = x\n    if y < 0:\n        y = 0 - y\n    return y\n"
ASKER = "def f(n):\n  if n < 0:\n    return n\n  return n\n"


def course_with(students=None, **peers):
    return program_course({"ann": [(ASKER, "neg big")], **peers}, students=students)


def applied(before, after, program, language):
    edit = Edit(Program(before, language), Program(after, language))
    patched = edit.applied_to(Program(program, language))
    return patched and patched.source


def test_the_hint_is_the_smallest_edit_and_applies_in_the_askers_own_names():
    course = course_with(
        bob=[(BUGGY, "neg big"), (REWRITTEN, "")], cy=[(BUGGY, "neg big"), (FIXED, "")]
    )
    found = hint(course, "ann0")
    changes = [line for line in found.diff.splitlines() if line[0] in "+-"]
    assert changes == ["-        return x", "+        return -x"]
    assert found.patched == FIXED.replace("x", "n")
    assert (found.peers, found.same_tests, found.similarity) == (2, True, 1)


def test_hidden_tests_are_left_out_unless_asked_for():
    course = course_with(bob=[(BUGGY, "neg big"), (FIXED, "")])
    found = hint(course, student="ann")
    assert (found.tests, found.hidden_tests) == (
        [{"test": "neg", "input": "-3", "expected": "3"}],
        1,
    )
    assert len(hint(course, "ann0", show_hidden=True).tests) == 2


@pytest.mark.parametrize(
    "peer",
    [
        [(BUGGY, "neg big")],
        [(FIXED, ""), (BUGGY, "neg big")],
        [(BUGGY, "zero pos"), (FIXED, "")],
        [("import math\nf = lambda v: math.floor([v][0]) or 0\n", "neg big"), ("f = abs\n", "")],
    ],
    ids=["never passed", "passed earlier", "other tests", "other code"],
)
def test_no_hint_comes_from_a_peer_who(peer):
    assert hint(course_with(bob=peer), "ann0") is None


def test_a_compile_error_is_no_help_with_a_wrong_answer():
    course = course_with(bob=[(BUGGY, "neg big"), (FIXED, "")])
    assert HintBook(course).hint("abs", ASKER, ["neg", "big"], verdict="wrong")
    assert not HintBook(course).hint("abs", ASKER, ["neg", "big"], verdict="compile_error")


def test_a_student_is_not_their_own_peer():
    assert hint(program_course({"ann": [(BUGGY, "neg big"), (FIXED, "")]}), "ann0") is None


def test_overlapping_failures_serve_where_none_are_the_same():
    assert not hint(course_with(bob=[(BUGGY, "neg"), (FIXED, "")]), "ann0").same_tests


def test_a_hint_does_not_name_its_author():
    people = {"student": ["ann", "bob"], "name": ["Ann Lee", "Bob Okafor"]}
    remarked = FIXED.replace("-x", "-x  # fixed by Okafor")
    found = hint(course_with(people, bob=[(BUGGY, "neg big"), (remarked, "")]), "ann0")
    assert "Okafor" not in repr(found)
    named = FIXED.replace("return -x", "okaforSign = -1\n        return okaforSign * x")
    assert hint(course_with(people, bob=[(BUGGY, "neg big"), (named, "")]), "ann0") is None


@pytest.mark.parametrize("asked", [{"submission": "bob0"}, {"submission": "x"}, {}])
def test_only_a_failing_submission_gets_a_hint(asked):
    with pytest.raises(UserError):
        hint(course_with(bob=[(FIXED, "")]), **asked)


def test_an_edit_applies_across_layouts_and_swapped_names():
    before = "int f(int a, int b) { if (a > b) { return b; } return b; }"
    after = "int f(int a, int b) { if (a > b) { return a; } return b; }"
    own = "int f(int b, int a)\n{\n  if (b > a)\n  {\n    return a;\n  }\n  return a;\n}\n"
    assert applied(before, after, own, "java") == own.replace("return a", "return b", 1)


def test_a_change_of_indentation_is_an_edit_in_python():
    inside = "def f(xs):\n    t = 0\n    for x in xs:\n        t += x\n        return t\n"
    outside = inside.replace("        return", "    return")
    assert applied(inside, outside, inside.replace("    ", "\t"), "python") == outside


def test_an_edit_does_not_apply_where_its_lines_are_missing_or_its_new_name_is_taken():
    assert applied(BUGGY, FIXED, "def f(x):\n    return x * 1\n", "python") is None
    assert applied(BUGGY, REWRITTEN, BUGGY.replace("x", "y"), "python") is None


def test_an_edit_applied_to_its_own_program_gives_its_result():
    programs = demo_course(students=10).submissions["code"].unique().sort().to_list()
    programs, draw = [code for code in programs if parses(code, "python")], random.Random(0)
    for _ in range(200):
        before, after = (Program(code, "python") for code in draw.sample(programs, 2))
        assert Edit(before, after).applied_to(before).keys() == after.keys()


def test_the_command_prints_the_edit(cli, tmp_path):
    write_course(course_with(bob=[(BUGGY, "neg big"), (FIXED, "")]), tmp_path)
    text = cli("hint", tmp_path, "ann0").out
    assert "+        return -x" in text
    assert "bob" not in text
    assert "-100" not in text
    assert json.loads(cli("hint", tmp_path, "--student", "ann", "--json").out)["peers"] == 1
    assert cli("hint", tmp_path, "bob0").out.startswith("No hint")
