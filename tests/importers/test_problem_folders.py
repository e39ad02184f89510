"""Solutions, test files and settings in a folder of problems."""

import shutil

import pytest

from passcast import UserError
from passcast.course.files import is_hidden_path, split_sources, unpack_files
from passcast.importers import Options
from passcast.importers.sources import read_sources

TEST = "from stats import mean\ndef test_one():\n    assert mean([1]) == 1\n"
MEAN = "def mean(xs):\n    return sum(xs) / len(xs)\n"


def read(source, **options):
    """Without the rest of the import, which would start the test frameworks."""
    (extract,) = read_sources([source], Options(**options))
    return extract


def only_problem(source, **options):
    (problem,) = read(source, **options).tables["problems"].to_dicts()
    return problem | {"test_files": sorted(unpack_files(problem["test_files"], ""))}


def test_test_files_bring_what_they_need_but_never_the_starter(files):
    tree = {"README.md": "# Stats", "solution.py": MEAN, "tests/test_stats.py": TEST}
    tree |= {"stats.py": "def mean(xs):\n    pass\n", "tables.py": "def load(): ..."}
    tree |= {"words.txt": "a", "tests/marks.csv": "1,2", "requirements.txt": "numpy"}
    problem = only_problem(files({f"stats/{path}": text for path, text in tree.items()}))
    assert (problem["title"], problem["solution"]) == ("Stats", MEAN)
    assert problem["test_files"] == [
        "tables.py",
        "tests/marks.csv",
        "tests/test_stats.py",
        "words.txt",
    ]


@pytest.mark.parametrize("place", ["solution/", ""])
def test_a_solution_of_several_files(files, place):
    solution = {"Account.java": "class Account {}", "Bank.java": "class Bank {}"}
    tree = {f"lab/bank/{place}{path}": text for path, text in solution.items()}
    problem = only_problem(files(tree | {"lab/bank/BankTest.java": "", "lab/bank/README.md": ""}))
    assert split_sources(problem["solution"]) == solution
    assert (problem["language"], problem["test_files"]) == ("java", ["BankTest.java"])


def test_a_maven_project(files):
    tree = {"README.md": "# Bank", "pom.xml": "<project/>", "src/main/java/Bank.java": "class B {}"}
    tree |= {"src/test/java/BankTest.java": "@Test", "src/test/resources/a.json": "{}"}
    problem = only_problem(files({f"bank/{path}": text for path, text in tree.items()}))
    assert problem["solution"] == "class B {}"
    assert problem["test_files"] == ["src/test/java/BankTest.java", "src/test/resources/a.json"]


def test_a_problem_needs_no_statement(files):
    problem = only_problem(files({"lab/stats/solution.py": MEAN, "lab/stats/test_a.py": TEST}))
    assert (problem["problem"], problem["test_files"]) == ("stats", ["test_a.py"])


def test_a_flat_folder_with_test_files(files):
    tree = {"hw/stats.md": "", "hw/stats.py": MEAN, "hw/test_stats.py": TEST, "hw/sum.md": ""}
    problems = read(files(tree)).tables["problems"]
    assert problems["test_files"].is_not_null().to_list() == [True, False]


def test_doctests_in_a_file_or_in_the_solution(files):
    example = ">>> mean([1])\n1.0\n"
    in_file = files({"a/statement.md": "", "a/solution.py": MEAN, "a/tests.txt": example})
    assert only_problem(in_file)["test_files"] == ["tests.txt"]
    solution = f'def mean(xs):\n    """\n{example}"""\n'
    in_solution = files({"b/statement.md": "", "b/solution.py": solution})
    assert only_problem(in_solution)["test_files"] == ["doctests/mean.doctest"]


def test_tests_are_hidden_anywhere_below_a_folder_and_by_a_mark(files):
    stems = ["data/sample/1", "data/secret/a/x/1", "data/secret/b/x/1", "private/3"]
    tree = {f"{stem}.{end}": "" for stem in stems for end in ("in", "ans")}
    tree |= {"statement.md": "", "tests.txt": "a\nb (hidden)\n", "hidden/more/tests.txt": "c\n"}
    folder = files({f"private/sum/{path}": text for path, text in tree.items()}) / "sum"
    assert dict(read(folder).tables["tests"]["test", "hidden"].rows()) == {
        "sample/1": None,
        "data/secret/a/x/1": True,
        "data/secret/b/x/1": True,
        "3": True,
        "a": None,
        "b": True,
        "c": True,
    }
    assert is_hidden_path("tests/private/more/test_a.py")
    for name in ("test_secret", "test_bank_private2", "test_secret_cases", "BankSecretTest"):
        assert is_hidden_path(f"{name}.py")
    assert not is_hidden_path("secret_handshake_test.py")


def test_settings_name_programs_libraries_and_tests(files):
    settings = """
        setup = "given.py"
        checker = "import sys; sys.exit(42)"
        libraries = ["jars"]
        [[tests]]
        call = "mean([])"
        raises = "ZeroDivisionError"
    """
    tree = {"p/problem.toml": settings, "p/given.py": "DAYS = 7\n", "p/mean.py": MEAN}
    folder = files(tree | {"p/tests.csv": "test,call,prints,hidden\nhi,greet(),Hi,yes\n"})
    problem = only_problem(folder)
    assert (problem["setup"], problem["solution"]) == ("DAYS = 7\n", MEAN)
    assert problem["checker"] == "import sys; sys.exit(42)"
    assert problem["libraries"] == str(folder / "jars")
    assert read(folder).tables["tests"]["test", "call", "raises", "prints", "hidden"].rows() == [
        ("hi", "greet()", None, "Hi", True),
        ("1", "mean([])", "ZeroDivisionError", None, None),
    ]
    with pytest.raises(UserError, match="not in the problem's folder"):
        read(files({"q/problem.toml": 'setup = "../p/given.py"'}))


def test_a_gradescope_autograder(files, tmp_path):
    script = "cp /autograder/submission/stats.py /autograder/source/stats.py\n"
    tree = {"run_autograder": script, "run_tests.py": "", "setup.sh": "", "stats.py": MEAN}
    tree |= {"tests/test_stats.py": TEST, "given.py": "DAYS = 7"}
    folder = files({f"made/{path}": text for path, text in tree.items()})
    for name in ("hw1-autograder", "hw1/autograder"):
        problem = only_problem(shutil.make_archive(tmp_path / name, "zip", folder))
        assert (problem["problem"], problem["solution"]) == ("hw1", MEAN)
        assert problem["test_files"] == ["given.py", "tests/test_stats.py"]
    tree = {"run_autograder": "cp /autograder/submission/* .", "utils.py": "", "test_a.py": TEST}
    problem = only_problem(files({f"all/{path}": text for path, text in tree.items()}))
    assert (problem["solution"], problem["test_files"]) == (None, ["test_a.py", "utils.py"])
    with pytest.raises(UserError, match="has no test files"):
        read(files({"own/run_autograder": "make check"}))


def test_a_link_among_a_problems_files_is_named(files):
    folder = files({"p/statement.md": "Add.", "p/tests/1.out": "2"})
    (folder / "tests/2.out").symlink_to("1.out")
    assert read(folder).left_out["row"].to_list() == ["tests/2.out"]


@pytest.mark.parametrize(
    ("program", "name", "text"),
    [
        ("hw.py", "tester.py", "import unittest\nclass T(unittest.TestCase):\n    def test(s): 1"),
        (
            "Hw.java",
            "HwTester.java",
            "import org.junit.*;\nclass HwTester {\n  @Test void t() {} }",
        ),
    ],
)
def test_a_test_file_is_known_by_its_contents_under_an_unusual_name(files, program, name, text):
    problem = only_problem(files({"p/README.md": "P", f"p/{program}": "mine", f"p/{name}": text}))
    assert (problem["solution"], problem["test_files"]) == ("mine", [name])


def test_pairs_that_test_files_open_are_their_data(files):
    tree = {"solution.py": MEAN, "test_a.py": TEST + "open('1.in')", "1.in": "1", "2.in": "2"}
    folder = files({f"p/{path}": text for path, text in tree.items()})
    assert only_problem(folder)["test_files"] == ["1.in", "2.in", "test_a.py"]
    assert "tests" not in read(folder).tables
