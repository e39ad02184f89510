"""Signs of mistakes in code, and cases among inputs. Nothing here is run."""

import pytest

from passcast.repairs import read_mistakes
from passcast.repairs.cases import InputCase, cases_of, failing_cases
from passcast.repairs.program import ParsedProgram
from passcast.repairs.signs import SIGNS, signs_in

EACH = "for (int x : v) {{ {} }} {}"
JAVA = [
    ("assignment-in-condition", "if (n = 1) return 0;", "if (n == 1) return 0;"),
    ("stray-semicolon", "if (n > 0); n++;", "if (n > 0) n++;"),
    ("string-equality", 'return s == "a";', "return s == null || s.charAt(0) == n;"),
    ("and-or", "return n < 1 && (n > 10);", "return n < 11 && n > 9;"),
    ("and-or", "return n != 1 || m > 0 || n != 2;", "return n != 1 || m != 2;"),
    ("result-thrown-away", "s.trim(); return s;", "s = s.trim(); return s;"),
    (
        "returns-in-loop",
        EACH.format("if (x > 0) return 1; else if (x < 0) return 2; else return 0;", ""),
        EACH.format("if (x > 0) return 1; else if (x < 0) return 2;", ""),
    ),
    (
        "last-turn-only",
        EACH.format("if (x > 0) n = 1; else n = 0;", "return n;"),
        EACH.format("if (x > 0) n = 1; else n = n + 1;", "return n;"),
    ),
    (
        "total-not-reset",
        EACH.format("for (int y : v) n += y; if (n == x) return 1;", ""),
        EACH.format("n = 0; for (int y : v) n += y; if (n == x) return 1;", ""),
    ),
    (
        "one-for-all",
        "ok = false;" + EACH.format("if (x > 0) ok = true;", "return ok;"),
        "bad = false;" + EACH.format("if (x > 0) bad = true;", "return !bad;"),
    ),
    (
        "all-for-one",
        EACH.format("if (x > 0) return false;", "return true;"),
        EACH.format("n++;", ""),
    ),
    ("only-at-the-ends", "return s.charAt(0);", "return s.charAt(s.indexOf(n));"),
    ("missing-return", "n++;", "return n;"),
    ("missing-loop", "return n;", "return f(n - 1);"),
    ("unused-parameter", "return n + v[0];", "return n + v[0] + s;"),
]
PYTHON = [
    ("prints-result", "print(v)", "print(v)\n  return v"),
    ("returns-in-place-result", "w = v.sort()", "v.sort()"),
    ("changes-list-in-loop", "for x in v:\n    v.remove(x)", "for x in v[:]:\n    v.remove(x)"),
    ("unused-helper", "return v\ndef g(v):\n  return 1", "return g(v)\ndef g(v):\n  return 1"),
    ("result-thrown-away", "g(v)\ndef g(v):\n  return v", "g(v)\ndef g(v):\n  return v.pop()"),
    (
        "returns-in-loop",
        "for x in v:\n    if x:\n      return 1\n    else:\n      return 0",
        "for x in v:\n    if x:\n      return 1\n    elif v:\n      return 0",
    ),
]


def parsed(code, language):
    return ParsedProgram(code, language, frozenset({"f"}))


@pytest.mark.parametrize(
    ("language", "key", "wrong", "right"),
    [*(("java", *row) for row in JAVA), *(("python", *row) for row in PYTHON)],
)
def test_each_sign_is_told_from_code_that_looks_like_it(language, key, wrong, right):
    form = "int f(int n, int[] v, String s) {{ {} }}" if language == "java" else "def f(v):\n  {}\n"
    assert key in signs_in(parsed(form.format(wrong), language))
    assert key not in signs_in(parsed(form.format(right), language))


def test_every_sign_is_tested_and_in_the_catalogue():
    assert SIGNS.keys() == {key for key, *_ in JAVA + PYTHON}
    assert SIGNS.keys() <= {mistake.key for mistake in read_mistakes()}


def members(texts, code, language):
    cases = cases_of(dict(zip("abcd", texts, strict=True)), True, "f", [parsed(code, language)])
    return {case.key or case.conditions: "".join(sorted(case.members)) for case in cases}


def test_cases_speak_of_the_parameters_and_of_the_values_that_the_solution_uses():
    code = "int f(int speed, boolean wet) { return wet && speed > 60 ? 1 : 0; }"
    found = members(["60, true", "70, true", "70, false", "5, false"], code, "java")
    assert found["`wet` is true",] == "ab"
    assert found["`speed` is over 60",] == "bc"
    assert found["`wet` is true", "`speed` is over 60"] == "b"


def test_lists_are_read_in_each_language():
    arrays = [
        "new int[] {}, 1",
        "new int [] {2}, 2",
        "new int[] {1, 1, 5}, 5",
        "new int[] {1, 3, 4}, 2",
    ]
    lists = ["[], 1", "(2,), 2", "[1, 1, 5], 5", "[1, 3, 4], 2"]
    expected = {"empty-list": "a", "one-item": "b", "repeated-items": "c", "absent-value": "d"}
    assert expected.items() <= members(arrays, "", "java").items()
    assert expected.items() <= members(lists, "", "python").items()


def test_a_case_is_named_only_where_the_failures_crowd_into_it():
    tried = set("abcdefghijklmnopqrst")
    low, high = InputCase(frozenset("abcde"), "low"), InputCase(frozenset("pqrst"), "high")
    assert failing_cases([low, high], set("abc"), tried) == []  # by chance once in 114
    assert failing_cases([low, high], set("abcd"), tried) == [low]  # once in 969
    assert failing_cases([low, high], set("abcdhijk"), tried) == []
    assert failing_cases([low, InputCase(frozenset("t"), "last")], {"t"}, tried)[0].key == "last"
