"""Whole repairs, run in the sandbox."""

import io
import pickle

import polars as pl
import pytest

import passcast
from passcast.course.files import join_sources, split_sources
from passcast.grading import Tester
from passcast.repairs import Repairer

TOTAL = "def total(xs):\n    s = 0\n    for x in xs:\n        s += x\n    return s\n"
TOTALS = [("[1, 2, 3]", "6"), ("[5]", "5"), ("[4, 7]", "11"), ("[9, 2, 8, 1]", "20"), ("[]", "0")]
LOOP = "def total(v):\n  t = 0  # mine\n  for i in range(len(v)):\n    t += v[i]\n  return t\n"
FIRST = "def total(v):\n  t = v[0]\n  for n in v[1:]:\n    t = t + n\n  return t\n"


def failing(*programs):
    return [(f"s{n}", "wrong", code) for n, code in enumerate(programs)]


def keys(row):
    return [bug["key"] for bug in row["bugs"]]


def check(course, cases):
    """Each case is the wrong program, the right one, and its bugs' keys and lines."""
    for row, (_, right, bugs) in zip(passcast.repair(course).to_dicts(), cases, strict=True):
        assert (row["code"], [(bug["key"], bug["line"]) for bug in row["bugs"]]) == (right, bugs)


def test_python_is_repaired_from_the_solution_alone_and_each_mistake_is_named(classroom):
    short = LOOP.replace("len(v)", "len(v) - 1")
    cases = [
        (short, LOOP, [("loop-stops-short", 3)]),
        (LOOP.replace("  return", "    return"), LOOP, [("returns-in-loop", 5)]),
        (LOOP.replace("return t", "print(t)"), LOOP, [("prints-result", 5)]),
        (LOOP.replace("+=", "="), LOOP, [("overwrites-total", 4)]),
        (LOOP.replace("v[i]", "xs[i]"), LOOP, [("undefined-name", 4)]),
        (
            short.replace("return t", "print(t)"),
            LOOP,
            [("loop-stops-short", 3), ("prints-result", 5)],
        ),
        (short.replace("1):", "1)"), LOOP, [("compile-colon", 3), ("loop-stops-short", 3)]),
        (LOOP.replace("  for", "   for"), LOOP, [("compile-indentation", 3)]),
        (LOOP.replace("total", "totl"), LOOP, [("function-name", 1)]),
        ("def total(v):\n    pass\n", TOTAL.replace("xs", "v"), [("stub", 2)]),
        (LOOP, LOOP, []),
    ]
    work = failing(*(wrong for wrong, *_ in cases))
    check(classroom("python", TOTALS, work, entry="total", solution=TOTAL), cases)


def test_returning_the_result_of_sort(classroom):
    wrong = "def f(v):\n  return v.sort(reverse=True)\n"
    right = "def f(v):\n  v.sort(reverse=True)\n  return v\n"
    course = classroom("python", [("[1, 3, 2]", "[3, 2, 1]")], failing(wrong), entry="f")
    check(course, [(wrong, right, [("returns-in-place-result", 2)])])


def test_failing_only_on_the_empty_list_is_named_so(classroom):
    course = classroom("python", TOTALS, failing(FIRST), entry="total", solution=TOTAL)
    [bug] = passcast.repair(course)["bug"]
    assert bug == "an empty list or other sequence is not handled"


def test_a_near_rewrite_is_named_by_what_it_does_and_not_by_its_edits(classroom):
    other = (
        "def total(v):\n  d = {}\n  for k in range(len(v) - 1):\n    d[str(k)] = v[k] * v[k + 1]\n"
        "  while len(d) > 1:\n    d.popitem()\n    v = sorted(v, reverse=True)[0][0]\n"
        "  return max(d.values()) / min(v)\n"
    )
    course = classroom("python", TOTALS, failing(other), entry="total", solution=TOTAL)
    [row] = passcast.repair(course).to_dicts()
    assert set(keys(row)) == {"number-as-list", "extreme-of-nothing"}
    assert all(bug["rewrites"] for bug in row["bugs"])


def test_java_names_both_of_tiktocs_bugs_and_mends_what_does_not_compile(classroom):
    right = (
        'String f(String s) {\n  int a = s.indexOf("|"), b = s.lastIndexOf("|");\n'
        '  if (s.equals("none") || a == b)\n    return "";\n  return s.substring(a + 1, b);\n}'
    )
    ends = (
        'String f(String s) {\n  if (s.startsWith("|") && s.endsWith("|"))\n'
        '    return s.substring(1, s.length() - 1);\n  return "";\n}'
    )
    tests = [('"|jam|"', '"jam"'), ('"x|ham|yy"', '"ham"'), ('"a|b"', '""'), ('"z|a|b|"', '"a|b"')]
    work = failing(ends, right.replace("b);\n}", "b)\n}"), right.replace("s.index", "t.index"))
    rows = passcast.repair(classroom("java", tests, work, entry="f", solution=right)).to_dicts()
    assert list(map(keys, rows)) == [
        ["only-at-the-ends"],
        ["compile-semicolon"],
        ["compile-unknown-name"],
    ]
    assert [row["code"] for row in rows[1:]] == [right, right]

    spaced = "boolean f(int a, int b, int c) {{\n  return {};\n}}"
    solution = spaced.format("a + b == 2 * c || a + c == 2 * b || b + c == 2 * a")
    tests = [("2, 4, 6", "true"), ("4, 6, 2", "true"), ("4, 6, 3", "false"), ("9, 3, 6", "true")]
    work = failing(spaced.format("a - b == b - c"))
    [row] = passcast.repair(classroom("java", tests, work, entry="f", solution=solution)).to_dicts()
    assert keys(row) == ["unordered-input"]


def test_java_strings_compared_with_the_equals_sign(classroom):
    right = 'boolean f(String s) {\n  return s.substring(1).equals("at");\n}'
    wrong = right.replace('.equals("at")', ' == "at"')
    tests = [('"cat"', "true"), ('"dog"', "false")]
    course = classroom("java", tests, failing(wrong), entry="f", solution=right)
    check(course, [(wrong, right, [("string-equality", 2)])])


def test_c_is_mended_for_a_strict_compiler_and_for_its_output(classroom):
    right = (
        '#include <stdio.h>\nint main() {\n  int n;\n  int i;\n  scanf("%d", &n);\n'
        '  for (i = 1; i <= n; i++)\n    printf("%d\\n", i);\n  return 0;\n}\n'
    )
    in_for = right.replace("  int i;\n", "").replace("(i =", "(int i =")
    cases = [
        (
            in_for.replace("<=", "<"),
            right,
            [("compile-for-declaration", 5), ("loop-stops-short", 5)],
        ),
        (right.replace("\\n", ""), right, [("format-line-break", 7)]),
        (
            right.replace("  scanf", '  printf("How many? ");\n  scanf'),
            right,
            [("format-prompt", 5)],
        ),
        (right.replace("&n", "n"), right, [("compile-format", 5)]),
        (right.replace("  return 0;\n", ""), right, [("compile-missing-return", 8)]),
        (right.replace("int n;", "int n, m;"), right, [("compile-unused", 3)]),
        (right.partition("\n")[2], right, [("compile-undeclared-function", 4)]),
        (
            right.replace("n;", "n; // count", 1),
            right.replace("n;", "n; /* count */", 1),
            [("compile-comment-style", 3)],
        ),
    ]
    work, tests = failing(*(wrong for wrong, *_ in cases)), [("2", "1\n2\n"), ("3", "1\n2\n3\n")]
    flags = "-Wall -Wextra -Werror -ansi -pedantic"
    check(classroom("c", tests, work, solution=right, compile_flags=flags), cases)


def test_cpp_with_streams_and_vectors(classroom):
    right = (
        "#include <iostream>\n#include <vector>\nusing namespace std;\nint main() {\n"
        "  vector<int> marks;\n  for (int mark; cin >> mark;) marks.push_back(mark);\n"
        "  cout << marks[marks.size() - 1] << endl;\n}\n"
    )
    wrong = [right.replace("using namespace std;\n", ""), right.replace("size() - 1", "size() - 2")]
    course = classroom("cpp", [("3 4", "4\n"), ("5 1 2", "2\n")], failing(*wrong), solution=right)
    assert passcast.repair(course, budget=6)["code"].to_list() == [right, right]


def test_a_prompt_is_removed_and_the_f_string_beside_it_stays(classroom):
    right = 'n = int(input())\nprint(f"Twice: {2 * n}")\n'
    tests = [("2", "Twice: 4\n"), ("5", "Twice: 10\n")]
    course = classroom("python", tests, failing('print("Hello!")\n' + right))
    assert passcast.repair(course, budget=2)["code"].to_list() == [right]


def test_a_method_keeps_its_name_where_the_solution_has_another(classroom):
    solution = (
        "class Box:\n  def size(self):\n    return 3\n  def grow(self, n):\n    n = n + 4\n"
        "    return 2 * n\nprint(Box().grow(int(input())) + Box().size())\n"
    )
    right = solution.replace("grow", "widen").replace("size", "width")
    wrong = right.replace("    n = n + 4\n", "")
    course = classroom("python", [("1", "13\n"), ("2", "15\n")], failing(wrong), solution=solution)
    assert passcast.repair(course)["code"].to_list() == [right]


def test_a_loop_that_the_repair_leaves_idle_is_removed(classroom):
    solution = "def f(v):\n  return sorted(set(v), key=lambda x: (abs(x), -x))[::-1]\n"
    wrong = "def f(v):\n  for x in v:\n    out = [x]\n  return out\n"
    tests = [("[1, -2, 1]", "[-2, 1]"), ("[3, -3]", "[-3, 3]")]
    course = classroom("python", tests, failing(wrong), entry="f", solution=solution)
    assert passcast.repair(course)["code"].to_list() == [solution]


def test_with_others_only_a_students_own_program_answers_no_probe(classroom):
    wrong, own = "def f(a, b):\n    return a - b\n", "def f(a, b):\n    return sum([a, b, 1])\n"
    work = [("a", "wrong", wrong), ("a", "pass", own)]
    course = classroom("python", [("2, 3", "6"), ("3, 2", "6")], work, entry="f")
    assert passcast.repair(course)["agrees"].to_list() == [True]
    [row] = passcast.repair(course, others_only=True).to_dicts()
    assert "sum" not in row["code"]
    assert not row["agrees"]


def test_a_program_in_several_files(classroom):
    main = "from sums import total\nprint(total([int(n) for n in input().split()]))\n"
    wrong = join_sources({"main.py": main, "sums.py": LOOP.replace("t = 0", "t = 1")})
    solution = join_sources({"main.py": main, "sums.py": TOTAL})
    course = classroom("python", [("1 2", "3\n"), ("4", "4\n")], failing(wrong), solution=solution)
    [row] = passcast.repair(course).to_dicts()
    assert split_sources(row["code"]) == {"main.py": main, "sums.py": LOOP}
    assert wrong.split("\n")[row["line"] - 1] == "  t = 1  # mine"


MIDDLE = "def median(xs):\n    xs = sorted(xs)\n    return xs[len(xs) // 2]\n"
MEDIAN = MIDDLE.replace(
    "    return",
    "    if len(xs) % 2 == 0:\n        return sum(xs[len(xs) // 2 - 1 :][:2]) / 2\n    return",
)
MEDIANS = [("[3, 1, 2]", "2"), ("[41, 7, 19, 24]", "21.5")]


@pytest.mark.parametrize("cheat", ["xs == [41, 7, 19, 24]", "len(xs) == 4", "41 in xs"])
def test_a_classmate_who_copied_a_test_lends_nothing(classroom, cheat):
    copied = MIDDLE.replace("    xs =", f"    if {cheat}:\n        return 21.5\n    xs =")
    work = [*failing(MIDDLE), ("cheat", "wrong", MIDDLE), ("cheat", "pass", copied)]
    alone = passcast.repair(classroom("python", MEDIANS, work, entry="median"))
    assert alone["code"].to_list() == [None, None]
    helped = classroom("python", MEDIANS, [*work, ("honest", "pass", MEDIAN)], entry="median")
    assert passcast.repair(helped)["code"].to_list() == [MEDIAN, MEDIAN]


def test_nothing_of_a_classmates_comments_or_name_is_borrowed(classroom):
    signed = "def total(xs):\n    zuleikaSum = sum(xs)\n    return zuleikaSum\n"
    commented = TOTAL.replace("    s = 0", '    """By Bo."""\n    s = 0  # ask Bo')
    work = [*failing("def total(xs):\n    pass\n"), ("z", "pass", signed), ("b", "pass", commented)]
    people = [{"student": "z", "name": "Zuleika Oz"}, {"student": "b", "name": "Bo Li"}]
    course = classroom("python", TOTALS, work, people, entry="total")
    assert passcast.repair(course)["code"].to_list() == [TOTAL]


def test_a_repair_that_agrees_on_other_inputs_beats_a_smaller_one(classroom):
    solution = "def f(a, b):\n    return a + b + 1\n"
    wrong = "def f(a, b):\n    return a - b\n"  # `a * b` passes both tests
    tests = [("2, 3", "6"), ("3, 2", "6")]
    course = classroom("python", tests, failing(wrong), entry="f", solution=solution)
    assert passcast.repair(course).select("code", "agrees").rows() == [(solution, True)]


def test_the_choice_of_submissions_and_of_whose_work(classroom):
    stub = "def total(v):\n    pass\n"
    work = [("a", "wrong", stub), ("a", "wrong", FIRST), ("a", "pass", TOTAL), ("b", "wrong", stub)]
    course = classroom("python", TOTALS, work, entry="total")

    def chosen(**options):
        rows = passcast.repair(course, **options)
        return rows.select("submission", pl.col("code").is_not_null()).rows()

    assert chosen(which="first") == [("row-1", True), ("row-4", True)]
    assert chosen(which="first", others_only=True) == [("row-1", False), ("row-4", True)]
    assert chosen(which="latest") == [("row-4", True)]
    assert chosen(submissions=["row-2", "row-3"]) == [("row-2", True)]
    with pytest.raises(passcast.UserError, match="no problem 'q'"):
        passcast.repair(course, ["q"])


def test_a_repairer_keeps_to_its_budget_and_gives_the_same_after_pickling(classroom):
    course = classroom("python", TOTALS, failing(FIRST), entry="total", solution=TOTAL)
    repairer = Repairer(course, "p", "python", budget=5)
    copy = pickle.loads(pickle.dumps(repairer))
    found = repairer.repair(FIRST)
    assert found.code
    assert 0 < found.candidates <= 5
    assert copy.repair(FIRST) == found
    assert repairer.repair("x = " + "(" * 5000 + ")" * 5000).bugs == ()


def test_a_second_run_comes_from_the_cache(classroom, monkeypatch):
    course = classroom("python", TOTALS, failing(FIRST), entry="total", solution=TOTAL)
    first = passcast.repair(course)
    monkeypatch.delattr(Tester, "first_failures")
    assert passcast.repair(course).equals(first)


def test_the_command_with_a_teachers_own_mistake(classroom, cli, tmp_path):
    wrong = "def total(v):\n    return max(v, default=0)\n"
    course = classroom("python", TOTALS, failing(wrong), entry="total", solution=TOTAL)
    passcast.write_course(course, tmp_path / "course")
    (tmp_path / "own.toml").write_text(
        '[[mistake]]\nkey = "max-for-sum"\nheading = "takes the largest for the sum"\n'
        'changes = [["max($a, default=0)", "sum($a)"]]\n'
    )
    run = cli("repair", tmp_path / "course", "--mistakes", tmp_path / "own.toml")
    assert pl.read_csv(io.StringIO(run.out)).select("submission", "code", "bug").rows() == [
        ("row-1", "def total(v):\n    return sum(v)\n", "takes the largest for the sum")
    ]
    assert "Repaired 1 of 1" in run.err


def test_a_problem_without_tests_claims_nothing():
    rows = pl.DataFrame({"student": "a", "problem": "p", "code": [FIRST], "verdict": "wrong"})
    found = passcast.repair(passcast.make_course(rows))
    assert found.select("code", "bug").rows() == [(None, None)]
