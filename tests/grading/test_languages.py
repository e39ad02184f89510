import pytest

from passcast.course.files import join_sources
from passcast.errors import UserError
from passcast.grading.languages import c
from passcast.grading.sandbox.environment import Environment

pytestmark = pytest.mark.xdist_group("grading")

DOUBLERS = {
    "python": "n = int(input())\nassert n != 3\nprint(2 * n)",
    "c": '#include <stdio.h>\nint main() { int n; scanf("%d", &n); printf("%d\\n", 2 * n);'
    " return n == 3; }",
    "GNU C++17": '#include <cstdio>\nint main() { int n; std::scanf("%d", &n); if (n == 3) throw n;'
    ' std::printf("%d\\n", 2 * n); }',
    "Java": """package lab.one;
        import java.util.Scanner;
        public class Doubler {
            public static void main(String[] args) {
                int n = new Scanner(System.in).nextInt();
                System.out.println(n == 3 ? 1 / 0 : 2 * n);
            }
        }""",
}


@pytest.mark.parametrize("language", DOUBLERS)
def test_standard_input_and_output(run, language):
    tests = [("1", "2\n"), ("2", "5\n"), ("3", "6\n"), ("4\r\n", "8")]
    good, broken = run(language, tests, DOUBLERS[language], "\n\nthis is ) no program")
    assert good["verdict"] == ["pass", "wrong", "error", "pass"]
    assert good["actual"][:2] == [None, "4\n"]
    assert good["message"][2]
    assert broken["verdict"] == ["compile_error"] * 4
    assert "line 3" in broken["message"][0] or ":3:" in broken["message"][0]


JAVA_SUMS = [
    """static void sum(int[] xs, int[] to) { for (int x : xs) to[0] += x; }
       int sum(int[] xs) { int[] to = {0}; sum(xs, to); return to[0]; }""",
    "int sum(int[] xs) { int s = 0; for (int x : xs) s += x; return s; }",
    """// a comment; with a semicolon
       import java.util.stream.IntStream; /* and another */ import static java.lang.Math.*;
       private static int sum(int[] xs) { return max(IntStream.of(xs).sum(), -9); }""",
    """int total; private void add(int x) { total += x; System.out.println("adding"); }
       public int sum(int[] xs) { int i = 0; while (i < xs.length) add(xs[i++]); return total; }""",
    """class Helper { static int all(int[] xs) { return Arrays.stream(xs).sum(); } }
       public class Lab { public long sum(int... xs) { return Helper.all(xs); } }""",
    """\ufeffint sum(int[] xs) {\r\n int s = 0, i = 0;\r\n if (xs.length > 0) do for (;;) break;
       while ((s += xs[i]) > -99 && ++i < xs.length); return s; } // the end""",
]


def test_the_shapes_that_java_submissions_take(run):
    tests = [("new int[] {1, 2}", "3"), ("new int [0]", "0")]
    found = run("java", tests, *JAVA_SUMS, entry="sum")
    assert [program["verdict"] for program in found] == [["pass", "pass"]] * len(JAVA_SUMS)


def test_java_compile_errors_stay_with_their_program(run):
    programs = {
        "int f(int x) {\n return y; }": "line 2: cannot find symbol",
        "int f(int x) { if (x > 0) return 1; }": "missing return statement",
        "int f(int x) { return x }": "';' expected",
        "int g(int x) { return x; }": "no method named f",
        "int f(String x) { return 1; }": "In the test's call",
        "int f(int x) { return x; } } class Other {": "braces",
        "int f(int x) { return " + "(" * 200_000 + "x" + ")" * 200_000 + "; }": "ran out of",
        "": "no method named f",
    }
    right = "int f(int x) { return x; }"
    *broken, good = run("java", [("1", "1")], *programs, right, entry="f")
    assert good["verdict"] == ["pass"]
    for found, cause in zip(broken, programs.values(), strict=True):
        assert found["verdict"] == ["compile_error"]
        assert cause in found["message"][0]


def test_a_java_test_that_does_not_fit_the_program_fails_only_itself(run):
    tests = [("1, 2", "1"), ('"one"', "1"), ("1", "1")]
    [found] = run("java", tests, "int f(int x) { return x; }", entry="f")
    assert found["verdict"] == ["compile_error", "compile_error", "pass"]


VALUES = {
    "java": [
        ("0.1 + 0.2", "0.3", "pass"),
        ("0.301", "0.3", "wrong"),
        ("0.1f", "0.1f", "pass"),
        ("5000000000L", "5_000_000_000L", "pass"),
        ("1", "true", "wrong"),
        ('"1"', "1", "wrong"),
        ('"null"', "null", "wrong"),
        ("null", "null", "pass"),
        (r'"é\n\"{1L}\\😀"', r'"\u00e9\n\"{1L}\\😀"', "pass"),
        ('"{1L}"', '"[1]"', "wrong"),
        (r"'\''", r"'\''", "pass"),
        ("new double[][] {{1.0 / 3}, {}}", "new double [][]{ {0.3333333}, {} }", "pass"),
        ("new int[] {}", "new int[0]", "pass"),
        ("new int[2]", "new int[2]", "pass"),
        ("new int[] {1, 2}", "{2, 1}", "wrong"),
        ("List.of(1, 2)", "new ArrayList<Integer>(Arrays.asList(1, 2))", "pass"),
        ('new TreeMap<>(Map.of("a", 1, "b", 2))', 'Map.of("b", 2, "a", 1)', "pass"),
        ("-2147483648", "Integer.MIN_VALUE", "pass"),
        ("0.0 / 0", "Double.NaN", "pass"),
        ("new Point(1, 2)", "new Point(1,2)", "pass"),
        ("new Point(1, 2)", "new Point(1, 3)", "wrong"),
    ],
    "python": [
        ("[0.1 + 0.2, {'a': (1 / 3,)}]", '[0.3, {"a": (0.3333333,)}]', "pass"),
        ("(1, 2)", "[1, 2]", "wrong"),
        ("{3, 1, 2}", "{2, 1, 3}", "pass"),
        ("Counter('aab')", "{'b': 1, 'a': 2}", "pass"),
        ("10**18 + 1", "10**18", "wrong"),
        ("2.0", "2", "pass"),
        ("'2'", "2", "wrong"),
        ("float('inf')", "math.inf", "pass"),
        ("set()", "set()", "pass"),
        ("'é'", '"\\xe9"', "pass"),
        ("None", "0", "wrong"),
    ],
}
IDENTITY = {
    "java": "record Point(int x, int y) {} Object same(Object x) { return x; }",
    "python": "from collections import Counter\ndef same(x): return x",
}


@pytest.mark.parametrize("language", VALUES)
def test_values_are_compared_by_meaning(run, language):
    tests = [(given, expected) for given, expected, _ in VALUES[language]]
    [found] = run(language, tests, IDENTITY[language], entry="same")
    assert [(*test, verdict) for test, verdict in zip(tests, found["verdict"], strict=True)] == (
        VALUES[language]
    )


def test_a_wrong_value_and_an_exception_are_kept(run):
    code = 'String[] f(int x) {\n return new String[] {"a" + 6 / x}; }'
    [java] = run("java", [("3", "null"), ("0", "null")], code, entry="f")
    assert java["actual"][0] == 'new String[] {"a2"}'
    assert java["message"][1] == "java.lang.ArithmeticException: / by zero (line 2)"
    [python] = run("python", [("3", "0"), ("0", "0")], "def f(x):\n return [6 // x]", entry="f")
    assert python["actual"][0] == "[2]"
    assert python["message"][1].startswith("ZeroDivisionError")
    assert python["message"][1].endswith("(line 2)")


def test_the_shapes_that_python_submissions_take(run):
    programs = [
        "import math\ndef half(x): return x / 2\ndef f(x): return math.floor(half(x))",
        "class Solution:\n    def f(self, x): return x // 2",
        "def f(x): return x // 2\nprint(f(8))\nif __name__ == '__main__': input()",
        "\ufeff# coding: latin-1\r\ndef f(x):\r\n    return len('éé')\r\n",
        "from dataclasses import dataclass\n@dataclass\nclass B: x: int\nf = lambda x: B(2).x",
    ]
    found = run("python", [("5", "2")], *programs, entry="f")
    assert [program["verdict"] for program in found] == [["pass"]] * len(programs)


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", "print('é', end=''); exit()"),
        ("python", "out = open(1, 'w'); out.write('é')"),
        ("python", "import threading as t; t.Timer(0.05, print, 'é').start()"),
        ("python", "import atexit; atexit.register(print, 'é')"),
        ("python", "open('/tmp/a', 'w').write('é'); print(open('/tmp/a').read())"),
        ("java", 'public static void main(String[] a) { System.out.print("é"); System.exit(0); }'),
        ("java", 'static void main() { new Thread(() -> System.out.print("é")).start(); }'),
    ],
)
def test_output_counts_however_the_program_ends(run, language, code):
    assert run(language, [("", "é")], code)[0]["verdict"] == ["pass"]


@pytest.mark.parametrize("modifier", ["", "static"])
def test_a_java_test_can_build_the_programs_own_classes(run, modifier):
    code = f"class Box {{ int n = 1; }} {modifier} int open(Box box) {{ return box.n; }}"
    assert run("java", [("new Box()", "1")], code, entry="open")[0]["verdict"] == ["pass"]


def test_java_classes_keep_their_own_names(run):
    code = """class Oops extends Exception {}
        class Main { public static void main(String[] a) { System.out.print(new Oops()); } }"""
    assert run("java", [("", "Oops")], code)[0]["verdict"] == ["pass"]


def test_compile_flags_apply_and_stay_text(run, tmp_path):
    code = "#include <stdio.h>\nint main(void) { int unused; puts(WORD); return 0; }"
    define = f"""'-DWORD="$(touch {tmp_path}/x); a"'"""
    tests = [("", f"$(touch {tmp_path}/x); a")]
    assert run("c", tests, code, compile_flags=define)[0]["verdict"] == ["pass"]
    assert not (tmp_path / "x").exists()
    [strict] = run("c", tests, code, compile_flags=f"{define} -Wall -Werror")
    assert strict["verdict"] == ["compile_error"]
    assert "main.c:2" in strict["message"][0]


@pytest.mark.parametrize(
    ("code", "warning"),
    [
        ("static const int unused = 1;\nint main(void) { return 0; }", "unused-const-variable"),
        ("int main(int n, char **a) {\n if (n)\n  n++;\n  n++;\n return n; }", "misleading-ind"),
        ('#include <stdio.h>\nint main(void) { return strlen(""); }', "implicit-function"),
    ],
)
def test_a_program_built_in_a_batch_gets_the_warnings_that_it_would_alone(run, code, warning):
    [found] = run("c", [("", "1")], code, compile_flags="-Wall -Werror")
    assert found["verdict"] == ["compile_error"]
    assert warning in found["message"][0]
    assert "included from" not in found["message"][0]


@pytest.mark.parametrize("language", ["c", "GNU C++17"])
def test_ordinary_programs_are_built_in_a_batch(run, language, monkeypatch):
    monkeypatch.delattr(c._Builder, "_build_alone")
    found = run(
        language, [("5", "10")], f"{DOUBLERS[language]}\n", "int main() { x }", compile_flags="-O2"
    )
    assert [row["verdict"] for row in found] == [["pass"], ["compile_error"]]


def test_cpp_programs_share_their_precompiled_headers(run, monkeypatch):
    monkeypatch.delattr(c._Builder, "_build_alone")
    code = "#include <string>\n#include <cstdio>\nint main() { puts(std::to_string(N).c_str()); }"
    *found, broken = run("cpp", [("", "2")], *(code.replace("N", n) for n in "1234x"))
    assert [row["actual"][0] for row in found] == ["1\n", None, "3\n", "4\n"]
    assert "main.cpp:3" in broken["message"][0]


def test_a_source_file_that_another_includes_is_not_compiled_twice(run):
    main = '#include <stdio.h>\n#include "two.c"\nint main() { printf("%d", two()); }'
    code = join_sources({"main.c": main, "two.c": "int two() { return 2; }"})
    assert run("c", [("", "2")], code)[0]["verdict"] == ["pass"]


@pytest.mark.parametrize("flags", ["-Wal", "-DA='b", "-o elsewhere -c", "-E", "-fsyntax-only"])
def test_bad_flags_are_not_blamed_on_the_students(run, flags):
    with pytest.raises(UserError, match=r"problem 'p'.*compile_flags"):
        run("c", [("", "1")], "int main() {}", compile_flags=flags)


def test_a_missing_compiler_is_named(run, monkeypatch):
    monkeypatch.setattr(Environment, "find", lambda self, name: None)
    with pytest.raises(UserError, match=r"javac is not installed.*apt install default-jdk"):
        run("java", [("", "1")], "class A {}")
