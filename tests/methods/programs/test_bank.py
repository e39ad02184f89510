from dataclasses import replace

import polars as pl
import pytest
from classroom import TESTS, classroom, course_of, program
from lessons import program_course

from passcast import UserError
from passcast.course import make_course, write_course
from passcast.grading import run_programs, sandbox_problem
from passcast.methods.programs import ProgramBank
from passcast.methods.programs.outline import outline, signature

LOOP = """\
def f(n):
    total = 0
    while n:
        total += n
        n -= 1
    return total
"""
RECURSION = "def f(n):\n    if n == 0:\n        return 0\n    return n + f(n - 1)\n"
KEY = {"student": pl.String, "problem": pl.String, "seen": pl.Int64}


def course_from(rows, **tables):
    table = pl.DataFrame(rows, schema=["student", "problem", "code"], orient="row")
    return make_course(table.with_columns(verdict=pl.lit("pass")), **tables)


def forecast(bank, course, student, problem, seen, chances=None, column="code"):
    query = pl.DataFrame([(student, problem, seen)], schema=KEY, orient="row")
    schema = {"test": pl.String, "probability": pl.Float64}
    tests = pl.DataFrame(list((chances or {}).items()), schema=schema, orient="row")
    return bank.forecast(course, query, query.join(tests, how="cross"))[column][0]


@pytest.fixture(scope="module")
def two_schools():
    """Three students always loop, and two always recurse."""
    ways = enumerate([LOOP] * 3 + [RECURSION] * 2)
    return ProgramBank.fit(course_from([(f"s{n}", p, code) for n, code in ways for p in "abc"]))


def test_the_forecast_follows_the_forecast_outcomes():
    course = classroom(40, problems=2)
    bank = ProgramBank.fit(course)
    for failed in ([], TESTS[1:], TESTS):
        chances = {test: 0.03 if test in failed else 0.97 for test in TESTS}
        assert forecast(bank, course, "new", "p1", 0, chances) == program(failed)


@pytest.mark.parametrize("failed", [TESTS[1:], TESTS])
def test_the_failing_program_fails_the_tests_at_risk_however_unlikely_a_failure_is(failed):
    course = classroom(40, problems=2)
    bank = ProgramBank.fit(course)
    chances = {None: 0.98} | {test: 0.981 if test in failed else 0.999 for test in TESTS}
    assert forecast(bank, course, "new", "p1", 0, chances) == program([])
    assert forecast(bank, course, "new", "p1", 0, chances, "failing_code") == program(failed)


def test_there_is_no_failing_program_where_nobody_has_failed(two_schools):
    course = course_from([("new", "a", LOOP)])
    assert forecast(two_schools, course, "new", "c", 1, column="failing_code") is None


@pytest.mark.skipif(bool(sandbox_problem()), reason="needs a sandbox")
@pytest.mark.parametrize("at_risk", [["neg", "big"], ["pos"]])
def test_an_untried_problem_gets_the_simulated_attempt_that_fails_as_forecast(two_schools, at_risk):
    solution = "def f(x):\n    if x < 0:\n        return -x\n    return x\n"
    course = program_course({"s": [(LOOP, "")]})
    course = replace(course, problems=course.problems.with_columns(solution=pl.lit(solution)))
    chances = {None: 0.5} | {test: 0.5 if test in at_risk else 1.0 for test in course.tests["test"]}
    assert forecast(two_schools, course, "new", "abs", 0, chances) == solution
    failing = forecast(two_schools, course, "new", "abs", 0, chances, "failing_code")
    results = run_programs(course, pl.DataFrame({"problem": "abs", "code": failing}))
    assert results.filter(pl.col("verdict") != "pass")["test"].to_list() == at_risk


def test_the_forecast_follows_authors_whose_earlier_work_is_alike(two_schools):
    course = course_from([("new", "a", RECURSION), ("new", "b", LOOP), ("old", "a", LOOP)])
    assert forecast(two_schools, course, "new", "c", 1) == RECURSION
    assert forecast(two_schools, course, "old", "c", 1) == LOOP
    assert forecast(two_schools, course, "new", "c", 0) == LOOP  # nothing seen: the most typical


def test_the_forecast_is_in_the_students_style(two_schools):
    own = (
        LOOP.replace("    ", "\t").replace("total", "acc").replace(" = ", "=").replace(" += ", "+=")
    )
    course = course_from([("new", problem, own) for problem in "abxy"])
    assert forecast(two_schools, course, "new", "c", 4) == own.replace(" -= ", "-=")


def test_an_answer_is_the_same_alone_among_others_and_after_reloading(tmp_path):
    bank, course = ProgramBank.fit(classroom(20, 16)), classroom(3, 16, seed=1)
    chances = course.outcomes("first").with_columns(probability=pl.col("step") / 16)
    queries = chances.filter(pl.col("test").is_null()).reverse()
    together = bank.forecast(course, queries, chances)
    bank.save(tmp_path)
    reloaded = ProgramBank.load(tmp_path)
    alone = pl.concat(reloaded.forecast(course, query, chances) for query in queries.iter_slices(1))
    assert alone.equals(together)
    assert together["code"].n_unique() > 1


def test_the_bank_holds_no_comments_ids_or_broken_programs(tmp_path):
    rows = [
        ("ana-2041", "a", f'"""By Ana"""\n{LOOP}# private remark\n'),
        ("bob-7730", "a", f'print("BOB 7730")\n{LOOP}'),
        ("cyd-1189", "a", f'print("Cyd Okafor")\n{LOOP}'),
        ("dee-5512", "a", "def f(:"),
        ("eve-9003", "a", "x = " + "(" * 5000 + "1" + ")" * 5000),
    ]
    roster = pl.DataFrame({"student": ["cyd-1189"], "name": ["Cyd Okafor"]})
    bank = ProgramBank.fit(course_from(rows, students=roster))
    assert [kept.code for kept in bank.shelves["a"][0].programs] == [LOOP.strip()]
    bank.save(tmp_path)
    assert "2041" not in (tmp_path / "programs.json").read_text(encoding="utf-8")


def test_the_students_own_language_is_chosen():
    java = "public int f(int n) {\n    return n;\n}\n"
    rows = [("s1", "a", LOOP), ("s2", "a", LOOP), ("s3", "a", java), ("new", "b", java)]
    course = course_from(rows)
    bank = ProgramBank.fit(course)
    assert [forecast(bank, course, "new", "a", seen) for seen in (0, 1)] == [LOOP, java]


def test_an_untried_problem_gets_its_solution_else_a_kindred_program_else_an_outline():
    problems = pl.DataFrame(
        [
            ("sum", "Add the numbers up to n.", "f", None),
            ("sign", "Give the sign of n.", "f", None),
            ("solved", None, "f", RECURSION + "# the teacher's note\n"),
            ("kindred", "Add the odd numbers up to n.", "odds", None),
            ("other", "Add two words.", "glue", None),
        ],
        schema=["problem", "statement", "entry", "solution"],
        orient="row",
    ).with_columns(language=pl.lit("python"))
    tests = problems.select(
        "problem", test=pl.lit("t"), input=pl.Series(["3"] * 4 + ["'a', 'b'"]), expected=pl.lit("6")
    )
    rows = [("s", "sign", "def f(n):\n    return n > 0\n"), ("s", "sum", LOOP)]
    course = course_from(rows, problems=problems, tests=tests)
    bank = ProgramBank.fit(course)
    assert forecast(bank, course, "s", "solved", 2) == RECURSION
    assert forecast(bank, course, "s", "kindred", 2) == LOOP.replace("def f", "def odds")
    assert forecast(bank, course, "s", "other", 2) == "def glue(a, b):\n    return None\n"
    assert "def main():" in forecast(bank, course, "s", "not listed", 2)


@pytest.mark.parametrize(
    ("language", "arguments", "expected", "header"),
    [
        ("java", 'new int[] {1}, "a.b", -2', "true", "boolean f(int[] a, String b, int c)"),
        ("java", "'x', 1.5", "new String[2][]", "String[][] f(char a, double b)"),
        ("java", None, None, "int f()"),
        ("c", '"ab", 2', "2.5", "double f(char * a, int b)"),
        ("cpp", "{1, 2}, false", '"a"', "std::string f(std::vector<int> a, bool b)"),
    ],
)
def test_an_outline_has_the_types_of_the_tests(language, arguments, expected, header):
    assert header in outline(language, "f", signature(language, arguments, expected))


def test_a_course_without_readable_code_is_refused():
    course = course_of({"a": [(0, [])]})
    foreign = replace(course, problems=course.problems.with_columns(language=pl.lit("haskell")))
    with pytest.raises(UserError, match="leave out --code"):
        ProgramBank.fit(foreign)


def test_predict_writes_the_failing_program_over_an_earlier_output(cli, tmp_path):
    course, model, output = tmp_path / "course", tmp_path / "model", tmp_path / "programs.csv"
    write_course(classroom(12, problems=3), course)
    cli("fit", course, "-o", model, "--code")
    for flags in ([], ["--code"]):
        assert cli("predict", model, course, "--problem", "p2", "-o", output, *flags).status == 0
    table = pl.read_csv(output)
    assert table["failing_code"].is_null().equals(table["test"].is_not_null())
    assert table["failing_code"].drop_nulls().str.contains("return -1").all()
