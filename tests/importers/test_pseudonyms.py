import polars as pl
import pytest

from passcast import UserError
from passcast.course import read_course, read_table
from passcast.importers import import_into

CODE = '''"""Author: Someone Unlisted"""
# jose_garcia_hw1.py, 20261234; thanks to Max and to tess@example.edu
__author__ = "José García"
jose = max(1, 2)  # the max of both
'''
WORK = pl.DataFrame(
    {
        "student": ["jgarcia", "mberg"],
        "name": ["José García", "Max Berg"],
        "email": ["jg@example.edu", None],
        "sid": ["20261234", None],
        "submission": ["jgarcia-1", "mberg-1"],
        "team": "garcia and berg",
        "problem": "p",
        "code": [CODE, "x = 1"],
        "language": "python",
        "test": "t",
        "verdict": "wrong",
        "message": ["/home/jgarcia/a.py failed", None],
        "remark": "Garcia was late",
    }
)


def assert_nobody_is_named(folder):
    written = " ".join(path.read_text(encoding="utf-8") for path in folder.iterdir()).lower()
    names = ("garc", "berg", "josé", "20261234", "example.edu", "unlisted")
    assert [name for name in names if name in written] == []


def test_identities_go_and_the_program_stays(tmp_path):
    import_into(tmp_path / "course", WORK, pseudonymise=True)
    assert_nobody_is_named(tmp_path / "course")
    key = dict(read_table(tmp_path / "course.key.csv").select("student", "pseudonym").rows())
    course = read_course(tmp_path / "course")
    assert course.submissions.filter(student=key["jgarcia"])["code"].item().splitlines() == [
        '"""Author: [student] """',
        "# [student]_[student]_hw1.py, [student]; thanks to [student] and to [student]",
        '__author__ = "[student]"',
        "jose = max(1, 2)  # the max of both",
    ]
    assert course.submissions["team"].drop_nulls().unique_counts().to_list() == [2]
    assert (tmp_path / "course.key.csv").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("first", [True, False], ids=["from the start", "later"])
def test_a_pseudonymised_course_stays_so_and_gets_no_duplicates(tmp_path, first):
    import_into(tmp_path / "course", WORK, pseudonymise=first)
    again = import_into(tmp_path / "course", WORK, pseudonymise=not first)
    assert set(again.added.values()) == {0}
    assert_nobody_is_named(tmp_path / "course")


def test_teammates_who_are_imported_apart_stay_a_team(tmp_path):
    import_into(tmp_path / "course", WORK[0], pseudonymise=True)
    course = import_into(tmp_path / "course", WORK[1]).course
    assert course.submissions["team"].drop_nulls().unique_counts().to_list() == [2]


def test_outputs_within_a_source_folder_are_not_read_as_sources(tmp_path):
    pl.concat([WORK, WORK[0].with_columns(problem=None)], how="vertical_relaxed").write_csv(
        tmp_path / "work.csv"
    )
    for _ in range(2):
        imported = import_into(tmp_path / "course", tmp_path, pseudonymise=True)
    assert (imported.already_there, imported.left_out.height) == (2, 1)


def test_the_key_stays_outside_and_is_needed(tmp_path, files):
    course = tmp_path / "course"
    with pytest.raises(UserError, match="outside the course"):
        import_into(course, WORK, course / "key.csv", pseudonymise=True)
    with pytest.raises(UserError, match="not a key"):
        import_into(course, WORK, files({"mine.csv": "a,b\n1,2\n"}), pseudonymise=True)
    import_into(course, WORK, tmp_path / "elsewhere.csv", pseudonymise=True)
    with pytest.raises(UserError, match="--key"):
        import_into(course, WORK)
    assert import_into(course, files({"q/statement.md": "Next."})).added["problems"] == 1
