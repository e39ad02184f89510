"""The rules for comparing output: given, chosen from the record, or a checker program."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passcast.errors import UserError
from passcast.grading import Tester, grade
from passcast.grading.comparison import CANDIDATES, LOOSEST, STRICTEST, read_comparison

pytestmark = pytest.mark.xdist_group("grading")


@pytest.mark.parametrize(
    ("rule", "expected", "right", "wrong"),
    [
        ("exact", "1\r\n2\r\n", "1\n2\n", "1\n2"),
        ("final-newline", "1", "1\n", "1\n\n"),
        ("lines", "1 2\n", "1 2", "1 2 \n"),
        ("trailing-space", "1 2\n3\n", "1 2 \n3\n\n", " 1 2\n3\n"),
        ("tokens", "1 2\n", " 1\n\n2", "12\n"),
        ("Tokens, Ignore_Case", "Yes\n", "YES", "Yes!"),
        ("exact ignore-case", "Yes\n", "yes\n", "yes"),
        ("absolute=0.01", "area: 3.14.", "area: 3.15.", "area: 3.16."),
        ("tokens relative = 1e-3", "1000 a1", "1.0009e3 a1", "1000 a1.0"),
        ("tolerance=0,1", "0 100", "-0.1 109", "nan 100"),
        ("contains", "5\n", "The sum is 5.", "five"),
        ("regex", r"^sum: \d+$", "sum: 12\n", "sum: x"),
    ],
)
def test_each_rule(rule, expected, right, wrong):
    comparison = read_comparison(rule, "here")
    assert comparison.accepts(right, expected)
    assert not comparison.accepts(wrong, expected)
    assert read_comparison(str(comparison), "here") == comparison


@pytest.mark.parametrize("rule", ["roughly", "exact tokens", "tolerance=-1", "absolute"])
def test_an_unknown_rule_is_refused(rule):
    with pytest.raises(UserError, match="here: comparison"):
        read_comparison(rule, "here")


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    *[st.lists(st.sampled_from(["a", "A", " ", "\n", "1", "1.001"]), max_size=4).map("".join)] * 2
)
def test_the_candidates_lie_between_the_strictest_rule_and_the_loosest(actual, expected):
    verdicts = [rule.accepts(actual, expected) for rule in CANDIDATES]
    assert STRICTEST.accepts(actual, expected) <= min(verdicts)
    assert max(verdicts) <= LOOSEST.accepts(actual, expected)


STYLES = {
    "plain": "print('Half', 0.5)",
    "space": "print('Half', 0.5, '')",
    "gap": "print('Half ', 0.5)",
    "case": "print('half', 0.5)",
    "digits": "print('Half', '0.500')",
    "prompt": "input('n? '); print('Half', 0.5)",
    "prompt, own process": "import sys; input('n? '); print('Half', 0.5)",
}


@pytest.mark.parametrize(
    ("rule", "passing"),
    [
        ("exact", []),
        ("trailing-space", ["space"]),
        ("tokens", ["space", "gap"]),
        ("tokens ignore-case", ["space", "gap", "case"]),
        ("trailing-space tolerance=1e-06", ["space", "digits"]),
        ("exact ignore-prompts", ["prompt", "prompt, own process"]),
    ],
)
def test_the_rule_that_reproduces_the_record_is_chosen_and_named(exercise, rule, passing):
    verdicts = ["pass" if style in ["plain", *passing] else "wrong" for style in STYLES]
    submissions = {"code": list(STYLES.values()), "verdict": verdicts}
    course = exercise("python", [("1\n", "Half 0.5\n")], submissions)
    graded = grade(course)
    assert graded.fresh["verdict"].to_list() == verdicts
    assert f"({rule.replace('exact', 'final-newline')}) best reproduces" in graded.summary
    failures = Tester(course, "p", "python").first_failures(submissions["code"])
    assert [failure is None for failure in failures] == [v == "pass" for v in verdicts]


def test_without_a_record_only_trailing_white_space_is_ignored(run):
    found = run("python", [("1\n", "Half 0.5\n")], *STYLES.values())
    assert [row["verdict"][0] == "pass" for row in found] == [True, True] + [False] * 5
    assert found[2]["message"] == ["Only white space differs."]
    assert found[5]["message"] == ["Only the prompts of input() differ."]


def test_a_course_may_refuse_even_a_last_newline(exercise):
    submissions = {"code": ["print(1)", "print(1, end='')"], "verdict": ["wrong", "pass"]}
    assert grade(exercise("python", [("", "1")], submissions)).disagreements.is_empty()


def test_a_rule_that_fails_everyone_does_not_win_where_most_fail(exercise):
    """Most failed a test that cannot be run, so the record says nothing against the default."""
    submissions = {"code": [f"print(1) # {n}" for n in range(4)], "score": [1.0, 0, 0, 0]}
    graded = grade(exercise("python", [("", "1"), (None, None)], submissions))
    assert graded.fresh["verdict"].to_list() == ["pass"] * 4


def test_a_given_rule_outranks_the_record(exercise):
    submissions = {"code": [STYLES["space"]], "verdict": ["pass"]}
    graded = grade(exercise("python", [("", "Half 0.5\n")], submissions, comparison="exact"))
    assert graded.fresh["verdict"].to_list() == ["wrong"]


# Any divisor of the input is right, if it is at least the flag.
CHECKERS = {
    "python": """import sys
open(sys.argv[3] + "judgemessage.txt", "w").close()
n, divisor = int(open(sys.argv[1]).read()), int(input())
sys.exit(42 if n % divisor == 0 and divisor >= int(sys.argv[4]) else 43)""",
    "c": """#include <stdio.h>
#include <stdlib.h>
int main(int count, char **given) { int n, divisor;
    fscanf(fopen(given[1], "r"), "%d", &n); scanf("%d", &divisor);
    return n % divisor == 0 && divisor >= atoi(given[4]) ? 42 : 43; }""",
    "java": """import java.util.Scanner;
class Check { public static void main(String[] given) throws Exception {
    int n = new Scanner(new java.io.File(given[0])).nextInt();
    int divisor = new Scanner(System.in).nextInt();
    System.exit(n % divisor == 0 && divisor >= Integer.parseInt(given[3]) ? 42 : 43); } }""",
}


@pytest.mark.parametrize("checker", CHECKERS.values(), ids=CHECKERS)
def test_a_checker_decides(run, checker):
    programs = ["print(3)", "print(4)", "print(1)", "print(1 / 0)"]
    found = run("python", [("6", "2")], *programs, checker=checker, comparison="checker 2")
    assert [row["verdict"][0] for row in found] == ["pass", "wrong", "wrong", "error"]
    assert [row["actual"][0] for row in found[:2]] == [None, "4\n"]


def test_a_broken_checker_is_the_courses_error(run):
    with pytest.raises(UserError, match=r"problem 'p'.*checker.*NameError"):
        run("python", [("6", "2")], "print(2)", checker="oops")


def test_a_pattern_that_would_never_give_up_does_not_match(monkeypatch):
    monkeypatch.setattr("passcast.grading.comparison.PATTERN_SECONDS", 0.01)
    assert not read_comparison("regex", "here").accepts("a" * 200 + "b", "(a|aa)+$")
