"""What is known of an edited program without running it."""

import pytest

from passcast.repairs.diff import differences
from passcast.repairs.edits import distance
from passcast.repairs.flow import flow_faults
from passcast.repairs.mutations import deletion
from passcast.repairs.program import ParsedProgram
from passcast.repairs.scopes import variable_faults


def faults_without(code, language, statement):
    program = ParsedProgram(code, language)
    nodes = [n for n in program.nodes if n.kind == "statement" and program.text(n) == statement]
    faults = variable_faults(program, [deletion(program, node) for node in nodes[:1]])
    return {kind: set(names) for kind, names in faults._asdict().items() if names}


IN_C = "int f(int n) { int s = 0; for (int i = 0; i < n; i++) { int t = i; s += t; } return s; }"


@pytest.mark.parametrize(
    ("code", "language", "statement", "faults"),
    [
        (IN_C, "c", None, {}),
        (IN_C, "c", "int s = 0;", {"undeclared": {"s"}}),
        (IN_C, "java", "s += t;", {"unused": {"t"}}),
        (IN_C.replace("return s", "return s + i"), "java", None, {"undeclared": {"i"}}),
        (IN_C.replace("return", "int s; return"), "c", None, {"redeclared": {"s"}}),
        (
            "def f():\n  s = 0\n  return s\ndef g(s):\n  pass",
            "python",
            "s = 0",
            {"undeclared": {"s"}},
        ),
        ("def f():\n  return [x + y for x in ()]\ny = 1\n", "python", None, {}),
    ],
)
def test_faults_of_variables(code, language, statement, faults):
    assert faults_without(code, language, statement) == faults


@pytest.mark.parametrize(
    ("language", "code", "faults"),
    [
        ("python", "def f(x):\n  return 1\n  x = 2\n", (1, 0)),
        ("python", "def f(x):\n  if x: return 1\n  elif f(x): return 2\n  x = 2\n", (0, 0)),
        (
            "python",
            "def f(x):\n  if x: return 1\n  elif x: raise x\n  else: return 2\n  x\n",
            (1, 0),
        ),
        ("java", "int f(int x) { if (x > 0) return 1; else if (x < 0) return 2; }", (0, 1)),
        ("java", "int f(int x) { if (x > 0) return 1; else { return 2; } }", (0, 0)),
        ("java", "class A { void f() { int[] a = {1}; for (;;) { break; f(); } } }", (1, 0)),
        ("c", "int main(void) { while (1 < 0) { return 1; } }", (0, 1)),
    ],
)
def test_unreachable_statements_and_missing_returns(language, code, faults):
    assert flow_faults(ParsedProgram(code, language).symbols) == faults


def test_the_distance_counts_nodes_and_not_punctuation():
    def between(one, two):
        program, other = (ParsedProgram(f"def f(a):\n  return {x}", "python") for x in (one, two))
        return distance(program, differences(program, other)) - 0.5

    assert between("a < 1", "a <= 1") == 1
    assert between("a", "len(a)") == 2  # the call and its name
    assert between("a", "a + 1") == 3  # the operation, its sign and the number
