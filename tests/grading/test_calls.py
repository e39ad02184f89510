"""Tests that make calls, and programs in several files."""

import polars as pl
import pytest

from passcast.course.files import join_sources, pack_files
from passcast.errors import UserError
from passcast.grading import run_programs

pytestmark = pytest.mark.xdist_group("grading")


def case(call, expected=None, **more):
    return {"call": call, "expected": expected, **more}


PROBLEMS = {
    "python": (
        "START = 10",
        """class Account:
    def __init__(self, balance): self.balance = balance
    def take(self, n):
        if n > self.balance: raise KeyError("too much")
        self.balance -= n
def greet(name): print("Hello,", name)
print("loaded")""",
        {
            "pass": [
                case("a = Account(START); a.take(3); a.balance", "7"),
                case("a = Account(1)\nfor _ in 'ab':\n  a.take(0)\nassert a.balance == 1"),
                case("Account(1).take(2)", raises="LookupError"),
                case("Account(1).take(2)", raises="KeyError: too much"),
                case("Account(1).take(2)", "KeyError"),
                case("greet('Al')", prints="Hello, Al"),
                case("greet(input())", "None", input="Bo", prints="Hello, Bo"),
            ],
            "wrong": [
                case("Account(3).take(2)", raises="KeyError"),
                case("greet('Al')", "'Hello, Al'"),
                case("greet('Al')", prints="Hello"),
            ],
            "error": [
                case("Account(1).take(2)", raises="ValueError"),
                case("Account(1).take(2)", raises="KeyError: too little"),
            ],
        },
    ),
    "java": (
        "import java.math.BigInteger; // for the tests\nclass Bank { static int START = 10; }",
        """public class Account {
            int balance;
            Account(int balance) { this.balance = balance; }
            void take(int n) {
                if (n > balance) throw new IllegalArgumentException("too much");
                balance -= n; }
            static void greet(String name) { System.out.println("Hello, " + name); } }""",
        {
            "pass": [
                case("Account a = new Account(Bank.START); a.take(3); a.balance", "7"),
                case("int n = 0; for (int i = 0; i < 3; i++) { n += i; } n", "3"),
                case('BigInteger.TWO.intValue() + "; // }"', '"2; // }"'),
                case("new Account(1).take(2);", raises="RuntimeException: too much"),
                case('Account.greet("Al")', prints="Hello, Al"),
                case('greet("Bo")', prints="Hello, Bo"),
            ],
            "wrong": [case("new Account(3).take(2)", raises="Exception")],
            "error": [case("new Account(1).take(2)", raises="NullPointerException")],
            "compile_error": [case("new Account(1).give(2)", "1")],
        },
    ),
    "c": (
        "struct point { int x, y; };",
        """#include <stdio.h>
        double half(struct point p) { return p.x / 2.0; }
        void swap(int *a, int *b) { int t = *a; *a = *b; *b = t; }
        const char *name(int n) { return n ? "a\\"\\n" : NULL; }
        void greet(const char *name) { printf("Hello, %s\\n", name); }
        int main(void) { puts("main"); return 0; }""",
        {
            "pass": [
                case("half((struct point) {3, 4})", "1.5f"),
                case("int a = 1, b = 2; swap(&a, &b); a == 2", "true"),
                case("name(1)", '"a\\"\\n"'),
                case("name(0)", "NULL"),
                case("name(1)[0]", "'a'"),
                case('greet("Al")', prints="Hello, Al"),
                ("", "main"),
            ],
            "wrong": [case("half((struct point) {3, 4})", "1")],
            "error": [case("name(0)[0]", "'a'")],
        },
    ),
    "cpp": (
        None,
        """#include <vector>
        std::vector<int> twice(int n) { return {n, n}; }""",
        {
            "pass": [
                case("twice(2)", "{2, 2}"),
                case('std::make_pair(std::string("a"), twice(1))', '{"a", std::vector<int>{1, 1}}'),
                case("twice(2).at(5)", raises="std::out_of_range"),
            ],
            "wrong": [case("twice(2)", "{2}")],
            "error": [case("twice(2).at(5)", "2")],
        },
    ),
}


@pytest.mark.parametrize("language", PROBLEMS)
def test_calls_exceptions_and_what_a_call_prints(run, language):
    setup, code, by_verdict = PROBLEMS[language]
    tests = [test for own in by_verdict.values() for test in own]
    flags = "-Wall -Wextra -Werror -pedantic" + " -ansi" * (language == "c")
    [found] = run(language, tests, code, setup=setup, compile_flags=flags)
    wanted = [verdict for verdict, own in by_verdict.items() for _ in own]
    assert found["verdict"] == wanted, found["message"]


@pytest.mark.parametrize(
    ("language", "code", "setup", "cause"),
    [
        ("python", "def f(): return 1", "x = y", "NameError"),
        ("java", "int f() { return 1; }", "class Node { int x }", "line 1: ';' expected"),
        ("c", "int f(void) { return 1; }", "int x = y;", r"setup\.c:1.*undeclared"),
        ("cpp", "int f() { return 1; }", "struct Node { int x; }", r"setup\.cpp:1.*expected"),
    ],
)
def test_a_broken_setup_is_the_courses_error(run, language, code, setup, cause):
    with pytest.raises(UserError, match=f"(?s)problem 'p'.*its setup.*{cause}"):
        run(language, [case("f()", "1")], code, setup=setup)


@pytest.mark.parametrize(
    ("language", "setup"),
    [
        ("java", "import java.io.*;\nstatic Node first() { return new Node(); }"),
        ("c", "int f(void); static int g(void) { return f(); } int main(void) { return f(); }"),
        ("c", '#include "node.h"'),
    ],
)
def test_a_setup_may_need_what_a_program_lacks(run, language, setup):
    flags = "-Wall -Werror -lm"
    [found] = run(language, [case("f()", "1")], "int x;", setup=setup, compile_flags=flags)
    assert found["verdict"] == ["compile_error"]


# Each reads a number from standard input and another from a data file, and prints their product.
PROJECTS = {
    "python": {
        "area.py": "from geometry.shapes import scale\nprint(scale(int(input())))",
        "geometry/__init__.py": "",
        "geometry/shapes.py": "def scale(n): return n * int(open('data/factor.txt').read())",
    },
    "java": {
        "src/app/Main.java": """package app; import geometry.Shapes;
            public class Main { public static void main(String[] a) throws Exception {
                int n = new java.util.Scanner(System.in).nextInt();
                System.out.println(Shapes.scale(n)); } }""",
        "src/geometry/Shapes.java": """package geometry; import java.util.Scanner;
            public class Shapes { public static int scale(int n) throws Exception {
                return n * new Scanner(new java.io.File("data/factor.txt")).nextInt(); } }""",
    },
    "c": {
        "main.c": '#include <stdio.h>\n#include "shapes.h"\n'
        'int main() { int n; scanf("%d", &n); printf("%d", scale(n)); }',
        "include/shapes.h": "int scale(int n);",
        "shapes.c": "#include <stdio.h>\nint scale(int n) { int by;"
        ' fscanf(fopen("data/factor.txt", "r"), "%d", &by); return n * by; }',
    },
}


@pytest.mark.parametrize("language", PROJECTS)
def test_a_submission_keeps_its_files(exercise, language):
    data = [pack_files({"data/factor.txt": b"7"}), None]
    code = join_sources(PROJECTS[language])
    call = "Shapes.scale(2)" if language == "java" else "scale(2)"
    programs = pl.DataFrame({"problem": "p", "code": code, "data_files": data})
    course = exercise(language, [("3", "21"), case(call, "14")])
    assert run_programs(course, programs)["verdict"].to_list() == ["pass"] * 2 + ["error"] * 2


@pytest.mark.parametrize(
    ("language", "files", "place"),
    [
        (
            "java",
            {"A.java": "class A { static void main() {} }", "B.java": "\nclass B { x }"},
            "B.java, line 2",
        ),
        ("c", {"a.c": "int main() {}", "b.c": "\nint x = ;"}, "b.c:2"),
        ("python", {"a.py": "import b", "b.py": "\n1 / 0"}, "b.py, line 2"),
    ],
)
def test_a_message_names_the_file(run, language, files, place):
    assert place in run(language, [("", "1")], join_sources(files))[0]["message"][0]


@pytest.mark.parametrize(
    ("language", "entry", "code"),
    [
        ("python", "f", "from decimal import Decimal\ndef f(n): return Decimal(n)"),
        ("python", "f", "from fractions import Fraction\ndef f(n): return Fraction(n)"),
        ("python", "f", "import enum\ndef f(n): return enum.IntEnum('E', {'x': n}).x"),
        ("python", "f", "import sys\ndef f(n): return sys.stdout.buffer.write(b'x' * n)"),
        ("java", "f", "class Node { void f() {} } class Lab { int f(int n) { return n; } }"),
        (
            "java",
            None,
            "class Test { static void main() {} }"
            " public class Lab { static void main() { System.out.print(5); } }",
        ),
        (
            "java",
            None,
            "package hw; import static hw.Lab.H.*; class Lab { static class H { static int n = 5; }"
            " static void main() { System.out.print(n); } }",
        ),
        ("c", None, '#include <stdio.h>\nvoid main() { printf("5"); }'),
    ],
)
def test_ordinary_programs_pass(run, language, entry, code):
    assert run(language, [("5", "5")], code, entry=entry)[0]["verdict"] == ["pass"]


def test_zero_is_not_close_to_a_tiny_number(run):
    found = run("python", [("", "3e-9")], "f = lambda: 0", "f = lambda: 3 * 1e-9", entry="f")
    assert [row["verdict"] for row in found] == [["wrong"], ["pass"]]


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "def f(x):\n    return x"),
        ("java", "int f(int x) { return x; }"),
        ("c", "int f(int x) { return x; }"),
    ],
)
def test_a_mistyped_test_is_the_courses_error_and_a_mistyped_program_is_not(run, language, code):
    with pytest.raises(UserError, match=r"problem 'p', test 't1'.*syntax error"):
        run(language, [case("f(1)", "1"), case("f(2", "2")], code)
    [found] = run(language, [case("f(1)", "1")], code.replace("x)", "x"))
    assert found["verdict"] == ["compile_error"]


def test_an_input_that_is_too_large_is_the_courses_error(run, monkeypatch):
    monkeypatch.setattr("passcast.grading.table_rows.INPUT_BYTES", 1 << 20)
    with pytest.raises(UserError, match="test 't0': the input is larger than 1 MB"):
        run("python", [("1" * (2 << 20), "")], "pass")
