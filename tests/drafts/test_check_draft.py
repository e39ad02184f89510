import polars as pl
import pytest
from classroom import classroom

from passcast import UserError, check_draft, fit, make_course, write_course
from passcast.grading import sandbox_problem

pytestmark = pytest.mark.skipif(bool(sandbox_problem()), reason="there is no sandbox")

SOLUTION = "def fare(age):\n    if age >= 18:\n        return 9\n    return 4\n"
STATEMENT = "# Fares\n\nWrite fare(age): 9 from the age of 18, else 4. So fare(30) is 9.\n"
TABLE = "Test,Expected,Input\nchild,4,5\nadult,9,40\n"
IN_WORDS = "test,input,expected\nadult,40,full\n"
DRAFT = {
    "statement.md": STATEMENT,
    "solution.py": SOLUTION,
    "problem.toml": 'entry = "fare"\n',
    "tests.csv": TABLE,
}
IN_SETTINGS = 'entry = "fare"\n[[tests]]\ninput = "5"\nexpected = "4"\n'
IN_SETTINGS += '[[tests]]\ninput = "40"\nexpected = "9"\n'
READING = {
    "solution.py": "print(9 if int(input()) >= 18 else 4)\n",
    "problem.toml": None,
    "tests.csv": None,
    "1.in": "5\n",
    "1.out": "4\n",
    "2.in": "40\n",
    "2.out": "9\n",
}
TEST_FILE = "from fares import fare\n\ndef test_both():\n    assert (fare(5), fare(40)) == (4, 9)\n"


@pytest.fixture(scope="module")
def course():
    return classroom(students=12)


@pytest.fixture(scope="module")
def model(course):
    return fit(course, "irt")


@pytest.fixture
def folder(tmp_path):
    def write(changes=None, name="fares"):
        (tmp_path / name).mkdir(parents=True)
        for file, text in (DRAFT | (changes or {})).items():
            if text is not None:
                (tmp_path / name / file).write_text(text)
        return tmp_path / name

    return write


def test_the_command_finds_the_untested_boundary_and_leaves_the_course(
    course, folder, cli, tmp_path
):
    write_course(course, tmp_path / "course")
    before = {path: path.read_bytes() for path in (tmp_path / "course").iterdir()}
    page, new = tmp_path / "draft.html", tmp_path / "new"
    run = cli("check-draft", tmp_path / "course", folder(), "-o", page, "--paste", new)
    assert "of first submissions to pass, likely between" in run.out
    assert "No test catches this example" in page.read_text()
    assert ",9,18\n" in (new / "rows.txt").read_text()
    assert {path: path.read_bytes() for path in (tmp_path / "course").iterdir()} == before

    page.write_text("<title>Before lab4 · passcast</title>")
    assert "is not a draft check" in cli("check-draft", tmp_path / "course", "x", "-o", page).err


@pytest.mark.parametrize(
    ("changes", "target"),
    [
        ({"tests.csv": TABLE.replace(",", ";")}, "tests.csv"),
        ({"tests.csv": None, "problem.toml": IN_SETTINGS}, "problem.toml"),
        (READING, None),
        ({"tests.csv": None, "problem.toml": None, "test_fares.py": TEST_FILE}, "test_fares.py"),
        ({"tests.csv": None, "problem.toml": ""}, "problem.toml"),
    ],
    ids=["table", "settings", "pairs", "test file", "no tests but the statement's"],
)
def test_once_the_new_tests_are_pasted_every_mistake_is_caught(
    changes, target, course, model, folder
):
    draft = folder(changes)
    first = check_draft(course, draft, model)
    assert first.level.low < first.level.pass_rate < first.level.high
    boundary = next(mistake for mistake in first.uncaught if mistake.key == "boundary")
    assert "> 18" in boundary.diff
    catching = first.tests.filter(test=boundary.new_test)
    assert "18" in catching.select(pl.coalesce("call", "input")).item()

    for name, text in first.pasting.texts.items():
        with (draft / (target or name)).open("a") as file:
            file.write(text)
    second = check_draft(course, draft, model)
    assert (second.obstacle, second.uncaught) == (None, [])
    assert "boundary" in [mistake.key for mistake in second.mistakes]


def test_a_change_that_makes_no_difference_is_no_mistake(course, model, folder):
    solution = "def fare(age):\n    if age > 18:\n        return age\n    return 18\n"
    tests = "test,input,expected\na,5,18\nb,40,40\n"
    check = check_draft(course, folder({"solution.py": solution, "tests.csv": tests}), model)
    assert check.mistakes
    assert not [mistake for mistake in check.mistakes if ">= 18" in mistake.diff]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"tests.csv": TABLE.replace("adult,9", "adult,8")}, "fails 1 of the draft's 2 tests"),
        ({"solution.py": "def fare(age:\n"}, "fails 2 of the draft's 2 tests"),
        ({"problem.toml": None}, 'write entry = "NAME"'),
        (
            {"solution.py": SOLUTION.replace("9", "'full'"), "tests.csv": IN_WORDS},
            "its only test. Correct whichever is wrong, and check again. An expected text needs",
        ),
        (
            READING | {"solution.py": "print(9 if int(input('Age? ')) > 17 else 4)"},
            "ignore-prompts",
        ),
        ({"solution.py": None}, "has no solution"),
        ({"tests.csv": None, "statement.md": "Write fare."}, "has no test that can be run"),
        ({"solution.py": None, "solution.js": "let a = 1;"}, "runs only Python, Java"),
    ],
)
def test_a_draft_that_cannot_be_run_gets_its_pass_rate_and_the_cause(
    changes, words, course, model, folder
):
    check = check_draft(course, folder(changes), model)
    assert words in check.obstacle
    assert (check.mistakes, check.tests.height) == ([], 0)
    assert "pass first time" in check.html()
    assert "that no test catches" not in check.html()


def test_the_test_that_the_solution_fails_is_shown(course, model, folder):
    check = check_draft(course, folder({"tests.csv": TABLE.replace("adult,9", "adult,8")}), model)
    assert check.failures["test", "given", "wanted", "actual"].rows() == [("adult", "40", "8", "9")]


def test_without_a_sandbox_there_is_still_a_pass_rate(course, model, folder, monkeypatch):
    monkeypatch.setattr("passcast.drafts.solution.sandbox_problem", lambda: "Install a sandbox.")
    check = check_draft(course, folder(), model)
    assert check.level
    assert (check.obstacle, check.mistakes) == ("Install a sandbox.", [])


def test_a_draft_with_the_id_of_a_tried_problem_is_still_new(course, model, folder):
    clashing, fresh = (check_draft(course, folder(name=name), model) for name in ("p0", "fresh"))
    assert "already tried a problem called 'p0'" in clashing.notes[0]
    assert clashing.level == pytest.approx(fresh.level)
    assert clashing.tests["input"].equals(fresh.tests["input"])


def in_java_with_an_untried_problem():
    submissions = pl.DataFrame(
        {"student": ["a", "b"], "problem": "old", "verdict": ["pass", "wrong"], "language": "java"}
    )
    problems = [{"problem": "old"}, {"problem": "fares", "entry": "fare", "solution": SOLUTION}]
    tests = {"problem": "fares", "test": ["a", "b"], "input": ["5", "40"], "expected": ["4", "9"]}
    return make_course(submissions, problems=pl.DataFrame(problems), tests=pl.DataFrame(tests))


def test_an_untried_problem_of_the_course_is_a_draft_even_in_another_language(model):
    check = check_draft(in_java_with_an_untried_problem(), "fares", model)
    assert "fares,suggested-1,18,9," in check.pasting.texts["rows.txt"]
    assert "in Python, and the class has so far written Java" in check.notes[0]


def test_a_folder_takes_the_place_of_the_untried_problem_of_its_name(model, folder):
    draft = folder({"tests.csv": f"{TABLE}edge,9,18\n"})
    check = check_draft(in_java_with_an_untried_problem(), draft, model)
    assert "checked in its place" in check.notes[0]
    assert "boundary" not in [mistake.key for mistake in check.uncaught]


def test_before_the_first_submission_there_is_no_pass_rate(course, folder):
    check = check_draft(course.where(pl.lit(False)), folder())
    assert check.uncaught
    assert "No pass rate" in check.html()


def test_what_is_no_draft_is_refused_with_the_cause(course, model, folder, tmp_path):
    folder(name="lab/one"), folder(name="lab/two")
    (tmp_path / "empty").mkdir()
    causes = {
        "p0": "no draft, as 12 students tried it",
        "nothing": "neither a folder nor a problem",
        tmp_path / "lab/one/solution.py": "Name the folder",
        tmp_path / "empty": "holds no problem",
        tmp_path / "lab": "holds problems one and two. Choose one with --problem",
    }
    for draft, cause in causes.items():
        with pytest.raises(UserError, match=cause):
            check_draft(course, draft, model)
    assert check_draft(course, tmp_path / "lab", model, problem="two").uncaught


def test_the_teachers_text_stays_text(course, model, folder):
    markup = "</title><script>alert(1)</script>"
    changes = {"statement.md": f"# {markup}", "tests.csv": TABLE.replace("adult", markup)}
    changes["solution.py"] = SOLUTION.replace("18:", f"18:  # {markup}")
    assert "<script>" not in check_draft(course, folder(changes), model).html()


def test_what_was_not_read_is_named(course, model, folder):
    check = check_draft(course, folder({"tests.csv": f"{TABLE},9,18\n", "old.py": "pass"}), model)
    assert sorted(check.notes) == [
        "Left out of the draft: 1 row (no test).",
        "Left out of the draft: file old.py (not a statement, a test or a solution).",
    ]


def test_truth_values_may_be_spelled_as_a_spreadsheet_saves_them(course, model, folder):
    changes = {"solution.py": "def fare(age):\n    return age > 17\n"}
    changes["tests.csv"] = "test,input,expected\nchild,5,FALSE\nadult,40,TRUE\n"
    assert check_draft(course, folder(changes), model).obstacle is None


@pytest.mark.parametrize(
    ("statement", "more_tests", "is_told"),
    [
        ("So mean([]) is 0.", "", True),
        ("Find the mean.", "", True),
        ("The list is non-empty.", "", False),
        ("Find the mean.", "empty,mean([]),,ZeroDivisionError\n", False),
    ],
)
def test_the_teacher_is_told_where_the_solution_crashes_on_a_plain_input(
    statement, more_tests, is_told, course, model, folder
):
    changes = {"statement.md": statement, "problem.toml": None}
    changes["solution.py"] = "def mean(xs):\n    return sum(xs) / len(xs)\n"
    changes["tests.csv"] = f'test,call,expected,raises\na,"mean([2, 4])",3,\n{more_tests}'
    notes = check_draft(course, folder(changes), model).notes
    assert any("error on 'mean([])' (ZeroDivisionError" in note for note in notes) == is_told


def test_only_the_likeliest_mistakes_are_unfolded(course, model, folder):
    changes = {"tests.csv": "test,input,expected\nchild,5,4\n"}
    check = check_draft(course, folder(changes), model)
    unfolded, folded = check.html().split('<details class="rarer">')
    assert unfolded.count(">Simulated<") == 5
    assert folded.count("No test catches this") == len(check.mistakes) - 5
