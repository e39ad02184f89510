import io

import polars as pl
import pytest

from passcast import UserError, make_course, read_course, suggest_tests, write_course
from passcast.course.files import pack_files
from passcast.grading import Tester, list_tests, run_programs, sandbox_problem
from passcast.suggestions import TestStore, find_tests, ready_to_paste
from passcast.suggestions.panel import Panel, Panelist
from passcast.suggestions.unit_tests import CallTest, for_junit

pytestmark = pytest.mark.skipif(bool(sandbox_problem()), reason="there is no sandbox")

LARGEST = "def largest(xs):\n    best = START\n    for x in xs:\n        if x > best:\n"
LARGEST += "            best = x\n    return best\n"
RIGHT, FROM_ZERO = LARGEST.replace("START", "xs[0]"), LARGEST.replace("START", "0")
SAME_WORDS = """import sys
sys.exit(42 if input().split() == open(sys.argv[2]).read().split() else 43)"""
TESTS = [("[3, 9, 4]", "9"), ("[7, 2]", "7")]


def course_of(language, tests, programs, column="input", **problem):
    """Every program is accepted. Their ids are s0, s1 and so on."""
    rows = pl.DataFrame({"code": programs}, {"code": pl.String}).with_columns(
        student=pl.format("s{}", pl.row_index()), problem=pl.lit("p"), verdict=pl.lit("pass")
    )
    tests = pl.DataFrame(tests, {column: pl.String, "expected": pl.String}, orient="row")
    return make_course(
        rows.with_columns(submission="student"),
        problems=pl.DataFrame([{"problem": "p", "language": language, **problem}]),
        tests=tests.with_columns(problem=pl.lit("p"), test=pl.format("t{}", pl.row_index())),
    )


def files_of(text, name="test_p.py"):
    return pack_files({name: text.encode()})


def copies(code, count):
    return [code + "\n" * n for n in range(count)]


def caught(found):
    return {name for names in found["submissions"].drop_nulls() for name in names.split(";")}


@pytest.mark.parametrize("solution", [RIGHT, None])
def test_a_wrong_accepted_program_is_caught_by_a_small_input(solution):
    programs = [FROM_ZERO, *copies(RIGHT, 4)]
    found = suggest_tests(course_of("python", TESTS, programs, entry="largest", solution=solution))
    best = found.row(0, named=True)
    numbers = eval(best["input"])
    assert len(numbers) <= 2
    assert int(best["expected"]) == max(numbers) < 0
    assert (best["catches"], best["submissions"], best["agreement"]) == (1, "s0", 0.8)
    assert "a negative number" in best["unlike_tests"]
    assert best["answer_from"] == ("solution" if solution else "vote")
    assert "[]" not in found["input"]


@pytest.mark.parametrize(("solution", "most"), [(RIGHT, FROM_ZERO), (FROM_ZERO, RIGHT)])
def test_where_most_programs_contradict_the_solution_the_teacher_is_told(solution, most, caplog):
    programs = [*copies(most, 3), solution]
    statement = "The list is non-empty."
    course = course_of(
        "python", TESTS, programs, entry="largest", solution=solution, statement=statement
    )
    assert caught(suggest_tests(course)) == set()
    assert "Check the solution of 'p'" in caplog.text
    dispute = find_tests(course, "p").dispute
    assert (dispute.agreeing, dispute.programs) == (3, 4)
    assert {dispute.solution_answer, dispute.common_answer} == {"0", str(max(eval(dispute.input)))}


def test_an_input_that_the_solution_refuses_is_no_dispute():
    lenient = "def largest(xs):\n    return max(xs, default=0)\n"
    course = course_of("python", TESTS, copies(lenient, 4), entry="largest", solution=RIGHT)
    assert find_tests(course, "p").dispute is None


def test_an_answer_that_changes_from_run_to_run_is_none():
    code = "import time\ndef f(n):\n    return n if n > 0 else time.time_ns()\n"
    tester = Tester(course_of("python", [("3", "3")], [], entry="f"), "p", "python")
    panel, program = Panel({"python": tester}), Panelist(code, "python")
    assert panel.steady_answers(program, ["1", "0"]) == ["1", None]
    assert panel.steady_answers(program, ["0"]) == [None]


def test_calls_are_not_taken_for_the_arguments_of_the_entry():
    tests = [(f"largest({given})", expected) for given, expected in TESTS]
    programs = [FROM_ZERO, *copies(RIGHT, 4)]
    assert caught(suggest_tests(course_of("python", tests, programs, "call", entry="largest"))) == {
        "s0"
    }


def test_the_statement_bounds_the_inputs():
    programs = [FROM_ZERO, *copies(RIGHT, 4)]
    statement = "The list holds positive integers."
    course = course_of("python", TESTS, programs, entry="largest", statement=statement)
    assert caught(suggest_tests(course)) == set()


def test_a_search_is_given_only_sorted_lists():
    linear = (
        "def place(x, xs):\n    return next((i for i, y in enumerate(xs) if x <= y), len(xs))\n"
    )
    counting = "def place(x, xs):\n    return sum(y < x for y in xs)\n"
    tests = [("4, [1, 3, 5, 7, 9]", "2"), ("9, [2, 4, 6, 8]", "4")]
    course = course_of("python", tests, [counting, *copies(linear, 14)], entry="place")
    assert caught(suggest_tests(course)) == set()


def test_an_untried_problem_gets_tests_against_likely_mistakes():
    solution = "def is_adult(age):\n    return age >= 18\n"
    tests = [("is_adult(5)", "False"), ("is_adult(40)", "True")]
    found = suggest_tests(course_of("python", tests, [], "call", solution=solution))
    assert found.select("call", "expected", "input").row(0) == ("is_adult(18)", "True", None)
    assert found["catches"][0] > 0
    assert found["of"][0].endswith("simulated attempts")


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        ({"comparison": "exact"}, {"s0", "s1"}),
        ({"comparison": "trailing-space"}, {"s0"}),
        ({"checker": SAME_WORDS}, {"s0"}),
    ],
)
def test_answers_are_compared_by_the_problems_rule(problem, expected):
    right = "n = int(input())\nprint(n * n)\n"
    spaced = "n = int(input())\nprint(n * n, end=' \\n' if n == 3 else '\\n')\n"
    programs = ["print(int(input()) * 2)\n", spaced, *copies(right, 4)]
    course = course_of(
        "python", [("2\n", "4\n"), ("0\n", "0\n")], programs, solution=right, **problem
    )
    assert caught(suggest_tests(course)) == expected


IN_C = """#include <stdio.h>
int main(void) { int n, x, best = START; scanf("%d", &n);
  while (n--) { scanf("%d", &x); if (x > best) best = x; } printf("%d\\n", best); return 0; }"""
IN_JAVA = "int largest(int[] xs) { int b = START; for (int x : xs) b = Math.max(b, x); return b; }"
C_CALL = """int largest(int n, int *xs) { int best = START;
  for (int i = 0; i < n; i++) if (xs[i] > best) best = xs[i]; return best; }"""
CPP_CALL = """#include <vector>
int largest(std::vector<int> xs) { int b = START; for (int x : xs) if (x > b) b = x; return b; }"""
JAVA_LINES = """public class Main { public static void main(String[] a) {
  var in = new java.util.Scanner(System.in); int best = START;
  for (int n = in.nextInt(); n > 0; n--) best = Math.max(best, in.nextInt());
  System.out.println(best); } }"""
LINES = [("3\n3 9 4\n", "9\n"), ("2\n-7 2\n", "2\n")]


@pytest.mark.parametrize(
    ("language", "code", "tests", "entry"),
    [
        ("c", IN_C, LINES, None),
        ("java", JAVA_LINES, LINES, None),
        ("c", C_CALL, [("3, (int[]){3, 9, 4}", "9"), ("2, (int[]){-7, 2}", "2")], "largest"),
        ("cpp", CPP_CALL, [("{3, 9, 4}", "9"), ("{-7, 2}", "2")], "largest"),
        ("java", IN_JAVA, [("new int[] {3, 9, 4}", "9"), ("new int[] {-7, 2}", "2")], "largest"),
    ],
    ids=["C input", "Java input", "C call", "C++ call", "Java call"],
)
def test_pasted_rows_catch_what_they_claim(language, code, tests, entry, cli, tmp_path):
    right = code.replace("START", "-99999")
    programs = [code.replace("START", "0"), *copies(right, 2)]
    course = course_of(
        language, tests, programs, entry=entry, solution=right, statement="It is non-empty."
    )
    write_course(course, tmp_path / "course")
    run = cli("suggest-tests", tmp_path / "course", "--paste", tmp_path / "new")
    found = pl.read_csv(io.StringIO(run.out), infer_schema=False)
    assert found.columns[:5] == ["problem", "test", "input", "expected", "catches"]
    assert caught(found) == {"s0"}
    if not entry:
        assert found["input"][0] == (tmp_path / "new/problems/p/suggested-1.in").read_text()

    with (tmp_path / "course/tests.csv").open("a") as table:
        table.write((tmp_path / "new/rows.csv").read_text().partition("\n")[2])
    extended = read_course(tmp_path / "course")
    results = run_programs(extended, extended.submissions)
    assert set(results.filter(pl.col("verdict") != "pass")["program"]) == {0}


def test_the_tests_for_pytest_run(cli, tmp_path):
    course = course_of("python", TESTS, [FROM_ZERO, *copies(RIGHT, 4)], entry="largest")
    write_course(course, tmp_path / "course")
    cli("suggest-tests", tmp_path / "course", "--paste", tmp_path / "new")
    tests = (tmp_path / "new/problems/p/pytest.txt").read_text() + "test_suggested_1()"
    exec(RIGHT + tests, {})
    with pytest.raises(AssertionError):
        exec(FROM_ZERO + tests, {})


def test_the_audit_lists_the_tests_to_add(cli, tmp_path):
    course = course_of("python", TESTS, [FROM_ZERO, *copies(RIGHT, 4)], entry="largest")
    write_course(course, tmp_path / "course")
    cli("grade", tmp_path / "course", "-o", tmp_path / "graded")
    table = pl.read_csv(io.StringIO(cli("audit", tmp_path / "graded", "--suggest").out))
    assert table.select("advice", "submissions").rows()[1:3] == [("keep", None), ("add", "s0")]


@pytest.mark.parametrize(
    ("tests", "problem", "message"),
    [
        (TESTS, {}, "needs a solution, or 3 different accepted programs"),
        (TESTS, {"solution": "def largest(xs): return 9"}, "fails test 't1'"),
        (TESTS, {"solution": RIGHT, "comparison": "contains"}, "look for a part of the output"),
        ([], {"solution": RIGHT}, "has no test to start from"),
        ([], {"solution": RIGHT, "test_files": files_of("def test_a(): pass")}, "in test files"),
    ],
)
def test_it_says_why_it_cannot(tests, problem, message):
    with pytest.raises(UserError, match=message):
        suggest_tests(course_of("python", tests, [RIGHT], entry="largest", **problem))


def test_a_function_without_tests_borrows_the_arguments_of_its_like():
    right = "def low(a, b):\n    return min(a, b)\n\ndef high(a, b):\n    return max(a, b)\n"
    programs = [right.replace("max(a, b)", "b"), *copies(right, 2)]
    problem = {"solution": right, "statement": "Write low and high."}
    found = suggest_tests(course_of("python", [("low(1, 2)", "1")], programs, "call", **problem))
    assert found["call"][0].startswith("high(")
    assert caught(found) == {"s0"}


def test_an_untried_problem_gets_the_edge_cases_that_its_tests_lack():
    course = course_of("python", [("[3, 9]", "2")], [], entry="f", solution="f = len\n")
    edge_cases = suggest_tests(course).select("input", "expected", "catches", "unlike_tests").rows()
    assert ("[]", "0", 0, "an empty list or text") in edge_cases


def failed_tests(course, code):
    results = run_programs(course, pl.DataFrame({"problem": ["p"], "code": [code]}))
    return results.filter(pl.col("verdict") != "pass")["test"].to_list(), results.height


FOR_PYTEST = """import lab, pytest

@pytest.mark.parametrize("xs, most", [([3, 9, 4], 9)])
def test_one(xs, most):
    assert lab.largest(xs) == most
HERE"""
FOR_UNITTEST = """import unittest
from lab import largest

class Tests(unittest.TestCase):
    def test_one(self):
        self.assertEqual(largest([3, 9, 4]), 9)
HERE"""
FOR_JUNIT = """import static org.junit.Assert.*;
import java.util.*;
import org.junit.Test;
public class LabTest {
  @Test public void one() {
    Lab lab = new Lab();
    assertEquals(9, lab.largest(new int[] {3, 9, -4}));
  }
  HERE
}"""
JAVA_CLASS = f"public class Lab {{ {IN_JAVA} }}"


@pytest.mark.parametrize(
    ("language", "code", "name", "text"),
    [
        ("python", LARGEST, "test_p.py", FOR_PYTEST),
        ("python", LARGEST, "test_p.py", FOR_UNITTEST),
        ("java", JAVA_CLASS, "LabTest.java", FOR_JUNIT),
    ],
    ids=["pytest", "unittest", "junit"],
)
def test_a_test_file_gets_tests_that_run_in_it(language, code, name, text):
    right, wrong = code.replace("START", "xs[0]"), code.replace("START", "0")

    def with_file(pasted):
        files = files_of(text.replace("HERE", pasted), name)
        programs = [wrong, *copies(right, 2)]
        return list_tests(course_of(language, [], programs, solution=right, test_files=files))

    course = with_file("")
    findings = find_tests(course, "p")
    assert findings.caught_submissions == {"s0"}
    [pasted] = ready_to_paste(findings.tests, course, TestStore()).texts.values()
    extended = with_file(pasted)
    assert failed_tests(extended, right) == ([], 1 + len(findings.suggestions))
    assert "suggested_1" in failed_tests(extended, wrong)[0][0]


@pytest.mark.parametrize(
    "imports",
    [
        "import static org.junit.Assert.*; import org.junit.Test;",
        "import static org.junit.jupiter.api.Assertions.*; import org.junit.jupiter.api.Test;",
    ],
    ids=["JUnit 4", "JUnit 5"],
)
def test_the_junit_text_compiles_and_passes_for_every_usual_type(imports):
    values = {  # what is returned, and how the grader writes it
        "long": ("5000000000L", "5000000000"),
        "Integer": ("3", "3"),
        "double": ("0.1 + 0.2", "0.3"),
        "Double": ("0.5", "0.5"),
        "float": ("0.1f", "0.1"),
        "boolean": ("true", "true"),
        "char": ("'a'", "'a'"),
        "String": ("null", "null"),
        "float[]": ("new float[] {1.5f}", "new float[] {1.5}"),
        "double[][]": ("new double[][] {{1.5}}", "new double[][] {new double[] {1.5}}"),
        "String[]": ("new String[0]", "new String[] {}"),
        "List<Long>": ("Arrays.asList(1L, 2L)", "List.of(1, 2)"),
        "List<Double>": ("List.of(1.5)", "List.of(1.5)"),
        "Map<String, Integer>": ('Map.of("a", 1)', 'Map.of("a", 1)'),
    }
    methods = [
        f"  public {'static' * (n % 2)} {kind} f{n}(int x) {{ return {value}; }}\n"
        for n, (kind, (value, _)) in enumerate(values.items())
    ]
    code = f"import java.util.*;\npublic class Lab {{\n{''.join(methods)}}}"
    tests = [
        for_junit(CallTest(f"t{n}", f"f{n}(1)", written), code)
        for n, (_, written) in enumerate(values.values())
    ]
    text = f"{imports} import java.util.*;\npublic class LabTest {{\n{''.join(tests)}}}"
    course = course_of("java", [], [], solution=code, test_files=files_of(text, "LabTest.java"))
    assert failed_tests(list_tests(course), code) == ([], len(values))


def test_a_line_of_input_is_not_made_longer_than_programs_may_count_on():
    right, short_buffer = "print(input())\n", "print(input()[:40])\n"
    tests = [
        (f"{line}\n",) * 2 for line in ("one two three four five six seven", "antidisestablish")
    ]
    course = course_of("python", tests, [short_buffer, *copies(right, 2)], solution=right)
    assert caught(suggest_tests(course)) == set()


@pytest.mark.parametrize(("right", "is_doubted"), [(17, True), (25, False)])
def test_tests_that_fail_a_third_of_the_class_come_with_a_caution(right, is_doubted):
    programs = [*copies(FROM_ZERO, 10), *copies(RIGHT, right)]
    course = course_of("python", TESTS, programs, entry="largest", solution=RIGHT)
    findings = find_tests(course, "p")
    assert (len(findings.caught_submissions), bool(findings.doubt)) == (10, is_doubted)


@pytest.mark.parametrize(("column", "form"), [("input", "{}"), ("call", "clamp({})")])
def test_no_new_test_breaks_what_the_statement_promises(column, form):
    solution = "def clamp(x, lo, hi):\n    if x < lo:\n        return lo\n    return min(x, hi)\n"
    tests = [(form.format("5, 0, 10"), "5"), (form.format("15, 2, 10"), "10")]
    entry = "clamp" if column == "input" else None
    statement = "You may assume `lo < hi` and x >= 2."
    course = course_of(
        "python", tests, [], column, solution=solution, entry=entry, statement=statement
    )
    found = [eval(text.removeprefix("clamp")) for text in suggest_tests(course)[column]]
    assert found
    assert all(lo < hi and x >= 2 for x, lo, hi in found)


def test_a_solution_that_draws_random_numbers_gets_no_tests():
    solution = "import random\ndef roll(n):\n    return n * random.randint(1, 6)\n"
    with pytest.raises(UserError, match="draws random numbers"):
        suggest_tests(course_of("python", [("0", "0")], [], entry="roll", solution=solution))
