"""Naming bugs by running the program, where the edits of its repair would mislead."""

import pytest

import passcast


@pytest.fixture
def bugs_of(classroom):
    """The bugs of one program, with the tests' answers taken from the solution."""

    def find(wrong, solution, inputs):
        scope = {}
        exec(solution, scope)
        tests = [(text, repr(eval(f"f({text})", scope))) for text in inputs]
        course = classroom("python", tests, [("s", "wrong", wrong)], entry="f", solution=solution)
        return passcast.repair(course)["bugs"][0].to_list()

    return find


def test_a_missing_case_is_named_by_the_inputs_that_fail(bugs_of):
    solution = (
        "def f(age, member):\n  if member and age > 60:\n    return 0\n  return age + member\n"
    )
    inputs = [f"{age}, {member}" for age in (9, 30, 60, 61, 75, 90) for member in (True, False)]
    [bug] = bugs_of("def f(age, member):\n  return age + member\n", solution, inputs)
    assert bug["heading"] == "mishandles the case where `member` is true and `age` is over 60"
    assert (bug["category"], "60" in bug["kind"]) == ("case", False)


def test_an_edit_that_only_fits_the_program_to_the_solution_gives_no_name(bugs_of):
    solution = "def f(v):\n  for x in v:\n    if x <= 0:\n      return False\n  return True\n"
    wrong = "def f(v):\n  for x in v:\n    if x > 0:\n      return True\n  return False\n"
    bugs = bugs_of(wrong, solution, ["[1, 2]", "[0, 3]", "[4, 0, 1]", "[0]", "[5]"])
    assert [(bug["key"], bug["line"]) for bug in bugs] == [("one-for-all", 4)]


def test_a_crash_is_named_by_its_cause_and_marked_on_its_line(bugs_of):
    solution = "def f(v):\n  n = 0\n  for a, b in zip(v, v[1:]):\n    n += a == b\n  return n\n"
    wrong = "def f(v):\n  n = 0\n  for a in v:\n    n += v[a] == v[a + 1]\n  return n\n"
    bugs = bugs_of(wrong, solution, ["[7, 7]", "[5, 6, 6, 6]", "[9]", "[4, 8]"])
    assert [(bug["key"], bug["line"], bug["test"]) for bug in bugs] == [
        ("index-out-of-range", 4, "t2")
    ]


def test_a_limit_that_is_one_off_is_a_boundary_and_another_is_a_wrong_number(bugs_of):
    solution, inputs = "def f(n):\n  return 1 if n < 66 else 2\n", ["3", "60", "65", "66", "80"]
    for limit, key in [("65", "boundary"), ("50", "wrong-limit")]:
        bugs = bugs_of(solution.replace("66", limit), solution, inputs)
        assert [bug["key"] for bug in bugs] == [key]


def test_white_space_is_blamed_only_where_nothing_else_is_wrong(classroom):
    solution = 'print(" ".join(str(n) for n in range(int(input()))))\n'
    trailing = 'for n in range(int(input())):\n  print(n, end=" ")\nprint()\n'
    twice = trailing.replace("print(n,", "print(n, n * n,")
    work = [("a", "wrong", trailing), ("b", "wrong", twice)]
    tests = [("2", "0 1\n"), ("3", "0 1 2\n"), ("4", "0 1 2 3\n")]
    course = classroom("python", tests, work, solution=solution, comparison="exact")
    spaced, doubled = passcast.repair(course)["bugs"].to_list()
    assert [bug["key"] for bug in spaced] == ["format-trailing-space"]
    assert all(bug["category"] != "format" for bug in doubled)


def test_the_text_of_an_f_string_is_output_but_its_variables_are_not(classroom):
    right = 'a, b = input().split()\nprint(f"First: {a}")\n'
    cases = {"First": "first", 'f"': '"', "{a}": "{b}"}
    work = [(new, "wrong", right.replace(old, new)) for old, new in cases.items()]
    course = classroom("python", [("x y", "First: x\n")], work, solution=right, comparison="exact")
    wording, prefix, other = (bugs[0] for bugs in passcast.repair(course)["bugs"].to_list())
    assert (wording["key"], prefix["key"]) == ("format-wording", "missing-f-prefix")
    assert other["category"] != "format"


def test_output_that_is_right_as_far_as_it_goes(classroom):
    start = "n = int(input())\nprint(n)\n"
    solution = f"{start}for k in range(n):\n  print(k)\n"
    tests = [("1", "1\n0\n"), ("2", "2\n0\n1\n"), ("3", "3\n0\n1\n2\n")]
    looping = f"for k in range(1):\n  pass\n{start}"
    course = classroom("python", tests, [("a", "wrong", looping)], solution=solution)
    assert passcast.repair(course)["bug"][0] == "prints only the first part of what is asked for"


def test_removing_an_unused_variable_keeps_the_call_that_sets_it(classroom):
    right = (
        '#include <stdio.h>\nint greet(void) {\n  return puts("hi");\n}\n'
        "int main(void) {\n  greet();\n  return 0;\n}\n"
    )
    work = [("a", "compile_error", right.replace("  greet", "  int n = greet"))]
    course = classroom("c", [("", "hi\n")], work, solution=right, compile_flags="-Wall -Werror")
    [row] = passcast.repair(course).to_dicts()
    assert (row["code"], [bug["key"] for bug in row["bugs"]]) == (right, ["compile-unused"])


def test_variables_that_change_places(bugs_of):
    solution = "def f(a, b):\n  return a - b if a > b else 0\n"
    for right, wrong, key in [
        ("a - b", "b - a", "swapped-values"),
        ("a > b", "b > a", "comparison-reversed"),
    ]:
        bugs = bugs_of(solution.replace(right, wrong), solution, ["5, 2", "1, 4", "9, 3"])
        assert [bug["key"] for bug in bugs] == [key]


SUM = """int f(int n) {
    int s = 0;
    for (int i = 1; i <= n; i++) {
        s += i;
    }
    return s;
}
"""
SUM_TESTS = [("1", "1"), ("3", "6"), ("4", "10"), ("10", "55")]


def test_slips_are_undone_in_the_students_layout_and_no_made_up_line_is_blamed(classroom):
    slips = {
        SUM.replace("i++) {", "i++); {"): ["stray-semicolon"],
        SUM.removesuffix("}\n"): ["compile-brackets"],
        SUM.replace("    return s;\n", ""): ["compile-missing-return"],
        "int f(int n) {\n}\n": ["compile-missing-return", "stub"],
    }
    work = [(f"s{number}", "wrong", code) for number, code in enumerate(slips)]
    found = passcast.repair(classroom("java", SUM_TESTS, work, entry="f", solution=SUM))
    assert [sorted(bug["key"] for bug in bugs) for bugs in found["bugs"]] == list(slips.values())
    assert found["code"].to_list()[:3] == [SUM] * 3


def test_a_sign_that_the_compiler_asks_for_is_not_blamed_unless_it_was_missing(bugs_of):
    solution = "def f(n):\n  if n > 9:\n    return 2\n  elif n > 4:\n    return 1\n  return 0\n"
    for old, new, key in [("elif", "else if", "compile-syntax"), ("4:", "4", "compile-colon")]:
        bugs = bugs_of(solution.replace(old, new), solution, ["1", "5", "10"])
        assert [bug["key"] for bug in bugs] == [key]
