"""C and C++ programs that are built together get the verdicts that they get alone."""

import pytest

from passcast.grading import Tester
from passcast.grading.languages.c_variants import Variants

pytestmark = pytest.mark.xdist_group("grading")

TESTS = [(f"{n}", f"{2 * n}\n") for n in (1, 2, 3, 0, 5)]
TWICE = (
    "#include <stdio.h>\n#define TIMES 2\nenum sign { PLUS = 1 };\nstruct pair { int n; };\n"
    "int calls;\nint twice(int n) { return TIMES * n * PLUS + calls++; }\n"
    'int main(void) {\n  struct pair p;\n  scanf("%d", &p.n);\n  printf("%d\\n", twice(p.n));\n'
    "  return 0;\n}\n"
)


@pytest.fixture
def built_together(monkeypatch):
    """The programs that took the quick way."""
    codes, build = set(), Variants.build

    def noting(self, programs):
        built = build(self, programs)
        codes.update(program.code for program in built)
        return built

    monkeypatch.setattr(Variants, "build", noting)
    return codes


def verdicts(tester, programs):
    results = tester.results(programs, owners=range(len(programs)))
    return [" ".join(result.verdict for result in own) for own in results]


def test_c_programs_with_the_same_names_keep_their_own_verdicts(exercise, built_together):
    def failing_on_zero(statement):
        return TWICE.replace("  printf", f"  if (!p.n) {statement}\n  printf")

    expected = {
        TWICE: "pass pass pass pass pass",
        TWICE.replace("TIMES 2", "TIMES 3"): "wrong wrong wrong pass wrong",
        failing_on_zero("return 3;"): "pass pass pass error pass",
        failing_on_zero("*(volatile int *) 0 = 1;"): "pass pass pass error pass",
        failing_on_zero("for (;;) calls++;"): "pass pass pass timeout pass",
    }
    refused = [
        TWICE.replace("#define TIMES 2\n", ""),  # the macro of the program before it is gone
        TWICE.replace("  return 0;\n", ""),
        TWICE.replace("p;", "p;\n  int unused;"),
        TWICE.replace("{ return TIMES * n * PLUS + calls++; }", ";"),
    ]
    expected |= dict.fromkeys(refused, " ".join(["compile_error"] * 5))
    course = exercise("c", TESTS, solution=TWICE, compile_flags="-Wall -Werror -ansi -pedantic")
    assert verdicts(Tester(course, "p", "c"), list(expected)) == list(expected.values())
    assert built_together == set(expected)


def test_a_program_that_could_reach_the_others_is_built_alone(exercise, built_together):
    meddlers = [
        TWICE + "#undef EOF\n",
        TWICE + "#define PRINT printf\n",
        TWICE + '__attribute__((constructor(101))) void first(void) { puts("mine"); }\n',
    ]
    plain = [TWICE.replace("  return 0;\n", ""), TWICE + "\n"]
    found = verdicts(Tester(exercise("c", TESTS[:1], solution=TWICE), "p", "c"), meddlers + plain)
    assert found == ["pass", "pass", "wrong", "pass", "pass"]
    assert built_together == set(plain)


def test_cpp_streams_work_and_no_global_object_of_another_program_runs(exercise, built_together):
    right = (
        "#include <iostream>\nusing namespace std;\nint main() {\n"
        "  ios::sync_with_stdio(false);\n  int n;\n  cin >> n;\n  cout << 2 * n << '\\n';\n}\n"
    )
    noisy = (
        right + "template <class T> int said = (cout << T(7), 0);\nint f() { return said<int>; }"
    )
    programs = [right, right.replace("2 * n", "n * n"), noisy]
    found = verdicts(Tester(exercise("cpp", TESTS[:3], solution=right), "p", "cpp"), programs)
    assert found[:2] == ["pass pass pass", "wrong pass wrong"]
    assert built_together == set(programs)
