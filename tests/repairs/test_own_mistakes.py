"""A teacher's `mistakes.toml`, from the course folder to every command."""

import polars as pl
import pytest

import passcast
from passcast.live import Live
from passcast.repairs import read_mistakes

SOLUTION = "def total(xs):\n    return sum(xs)\n"
WRONG = "def total(v):\n    return max(v, default=0)\n"
HEADING = "takes the largest for the sum"
OWN = (
    f'[[mistake]]\nkey = "max-for-sum"\nheading = "{HEADING}"\nlanguages = "Python"\n'
    'changes = [["max($a, default=0)", "sum($a)"]]\n'
)


@pytest.fixture
def folder(classroom, tmp_path):
    work = [("a", "wrong", WRONG), ("b", "wrong", WRONG), ("c", "pass", SOLUTION)]
    course = classroom("python", [("[1, 2]", "3"), ("[4, 5]", "9")], work, entry="total")
    passcast.write_course(course, tmp_path / "course")
    (tmp_path / "course" / "mistakes.toml").write_text(OWN)
    return tmp_path / "course"


def test_cards_hints_sheets_and_the_server_use_it(folder):
    course = passcast.read_course(folder)
    assert [group.heading for group in passcast.bug_groups(course)] == [HEADING]
    assert passcast.hint(course, student="a").mistakes == [HEADING]
    assert HEADING[1:] in passcast.make_feedback(course).sheets["a"]
    with Live(passcast.fit(course, method="item-mean"), course) as live:
        post = {"submission": "new", "student": "d", "problem": "p", "verdict": "wrong"}
        live.submit(post | {"code": WRONG})
        assert live.hint("new").mistakes == [HEADING]


def test_grade_and_import_keep_it(folder, cli, tmp_path):
    more = pl.DataFrame({"student": ["e"], "problem": "p", "verdict": "pass"})
    more.write_csv(tmp_path / "more.csv")
    cli("grade", folder, "-o", tmp_path / "graded")
    cli("import", folder, "-o", tmp_path / "imported")
    cli("import", tmp_path / "more.csv", "-o", folder)
    for name in ("graded", "imported", "course"):
        assert (tmp_path / name / "mistakes.toml").read_text() == OWN

    (folder / "mistakes.toml").write_text("# none yet\n")
    cli("grade", folder, "-o", tmp_path / "graded")
    assert (tmp_path / "graded" / "mistakes.toml").read_text() == "# none yet\n"
    run = cli("import", folder, "-o", tmp_path / "imported")
    assert (tmp_path / "imported" / "mistakes.toml").read_text() == OWN
    assert "was not taken" in run.out + run.err


def test_a_fault_in_it_stops_a_hint_with_its_cause(folder):
    (folder / "mistakes.toml").write_text('[[mistake]]\nkey = "loop-stop-short"\nheading = "x"\n')
    with pytest.raises(passcast.UserError, match=r"mistakes\.toml, mistake 1: .* no built-in key"):
        passcast.hint(passcast.read_course(folder), student="a")


def test_a_new_heading_for_a_built_in_key_keeps_its_category(tmp_path):
    (tmp_path / "own.toml").write_text('[[mistake]]\nkey = "stub"\nheading = "noch leer"\n')
    stubs = [mistake for mistake in read_mistakes(tmp_path / "own.toml") if mistake.key == "stub"]
    assert {(mistake.heading, mistake.category) for mistake in stubs} == {("noch leer", "stub")}
