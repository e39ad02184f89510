"""What a report shows of simulated attempts and suggested tests, and what it keeps private."""

import polars as pl
import pytest

from passcast import fit, make_course, make_feedback
from passcast.grading import sandbox_problem
from passcast.report import report
from passcast.report.sharing import for_sharing

pytestmark = [
    pytest.mark.skipif(bool(sandbox_problem()), reason="there is no sandbox"),
    pytest.mark.xdist_group("untried"),
]

RIGHT = "def fare(age):\n    return 9 if age >= 18 else 4\n"
SLIPPED = "def fare(age):\n    return 9 if age > 18 else 4  # SECRET program\n"
NEW = "def cost(SECRET_n):\n    if SECRET_n < 10:\n        return SECRET_n * 3\n    return 20\n"
TESTS = [
    ("old", "child", "5", "4", False),
    ("old", "adult", "40", "9", False),
    ("new", "few", "2", "6", False),
    ("new", "SECRET test", "31", "20", True),
]


@pytest.fixture(scope="module")
def course():
    students = ["ann", "bob", "cy", "dee"]
    programs = [SLIPPED, RIGHT, f"{RIGHT}\n", f"{RIGHT}\n\n"]
    problems = {"problem": ["old", "new"], "assignment": ["lab1", "lab2"], "language": "python"}
    return make_course(
        pl.DataFrame({"student": students, "problem": "old", "code": programs, "verdict": "pass"}),
        problems=pl.DataFrame(problems | {"entry": ["fare", "cost"], "solution": [RIGHT, NEW]}),
        tests=pl.DataFrame(TESTS, ["problem", "test", "input", "expected", "hidden"], orient="row"),
    )


@pytest.fixture(scope="module")
def made(course):
    return report(course, fit(course, "irt"))


def view(page, name):
    return page.partition(f'data-view="{name}"')[2].partition("</section>")[0]


def test_an_untried_problem_gets_simulated_bugs_that_say_so(made):
    assert list(made.simulated_mistakes) == ["new"]
    boundary = next(
        mistake for mistake in made.simulated_mistakes["new"] if mistake.key == "boundary"
    )
    assert boundary.outcome == "uncaught"
    assert made.new_tests.findings["new"].tests.filter(test=boundary.new_test)["input"][0] == "10"
    bugs = view(made.html(), "bugs")
    assert "other problems" not in bugs
    assert bugs.count(">Simulated<") == 1 + len(made.simulated_mistakes["new"])


def test_the_audit_shows_whom_a_new_test_catches_and_the_row_to_paste(made):
    audit = view(made.html(), "tests")
    assert "1 of 4 accepted submissions" in audit
    assert '<a href="#submission/0"><bdi>ann</bdi></a>' in audit
    assert made.submissions["code"][0] == SLIPPED
    assert "old,suggested-1,18,9," in audit


def test_nothing_of_it_reaches_the_copy_for_sharing_or_a_sheet(course, made):
    assert all(f"SECRET{end}" in made.html() for end in ("_n", " test", " program"))
    direct = report(course, fit(course, "irt"), shareable=True)
    for shared in (for_sharing(made).html(), direct.html()):
        assert ">Simulated<" in view(shared, "bugs")
        assert [
            word for word in ("SECRET", "suggested-", "No test catches") if word in shared
        ] == []
    sheets = make_feedback(course).sheets
    assert "SECRET" not in "".join(text for name, text in sheets.items() if name != "ann")


def test_the_search_is_bounded_and_begins_with_the_reports_own_problems(course, monkeypatch):
    monkeypatch.setattr("passcast.report.new_tests.MOST_WORK_WITH_OTHERS", 0)
    new_tests = report(course, fit(course, "irt")).new_tests
    assert (list(new_tests.findings), new_tests.passed_over) == (["new"], 1)


def test_the_audit_says_where_most_of_the_class_contradicts_the_solution(course):
    solutions = course.problems.with_columns(solution=pl.Series([SLIPPED, None]))
    mistaken = make_course(**course.tables | {"problems": solutions})
    audit = view(report(mistaken, fit(course, "irt")).html(), "tests")
    assert "3 of 4 different accepted programs agree with each other" in audit


def test_the_copy_for_sharing_names_no_change_that_may_be_harmless(course, made):
    shared = report(course, fit(course, "irt"), shareable=True).simulated_mistakes["new"]
    caught = {it.kind for it in made.simulated_mistakes["new"] if it.outcome == "caught"}
    assert shared
    assert {it.kind for it in shared} <= caught
