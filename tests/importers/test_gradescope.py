import shutil

import pytest
import yaml

from passcast import UserError
from passcast.importers import import_course

ADA = {":name": "Ada King", ":sid": "11", ":email": "Ada@example.edu"}
BO = {":name": "Bo Li", ":sid": "12", ":email": "bo@example.edu"}


def attempt(when, *points, **more):
    tests = [{"name": f"check {n}", "score": got, "max_score": 2} for n, got in enumerate(points)]
    results = {"tests": tests} if tests else None
    return {":created_at": f"{when}:00.5 Z", ":score": sum(points), ":results": results, **more}


@pytest.fixture
def export(files, tmp_path):
    def write(name, submissions, code=None):
        inner = f"unzipped-{name.replace('/', '-')}/assignment_7_export"
        contents = {f"{inner}/{path}": text for path, text in (code or {}).items()}
        folder = files({f"{inner}/submission_metadata.yml": yaml.dump(submissions), **contents})
        return shutil.make_archive(tmp_path / name, "zip", folder)

    return write


def test_an_export_with_history_a_team_and_several_files(export):
    history = [attempt("2026-01-05 09:00", 2, 1, **{":submitters": []})]
    active = attempt("2026-01-05 10:00", 2, 2, **{":submitters": [ADA, BO], ":history": history})
    code = {"submission_1/a.py": "import b\n", "submission_1/src/b.py": "x = 1\n"}
    source = export("hw1", {"submission_1": active}, code | {"submission_1/logo.png": "\0"})
    course = import_course(source).course
    program = "# ---- a.py ----\nimport b\n\n# ---- src/b.py ----\nx = 1\n"
    assert course.attempts.select("student", "problem", "code", "credit").rows() == [
        (student, "hw1", code, credit)
        for student in ("ada@example.edu", "bo@example.edu")
        for code, credit in ((None, 0.5), (program, 1))
    ]
    assert course.submissions["team"].unique().to_list() == ["ada@example.edu+bo@example.edu"]
    assert course.tests.select("test", "expected").rows() == [("check 0", None), ("check 1", None)]
    assert course.problems.select("assignment", "language").rows() == [("hw1", "python")]


def test_almost_every_field_is_optional(export):
    tests = [
        {"name": "style", "score": 0, "max_score": 1, "status": "passed"},
        {"name": "style", "score": 1, "max_score": 1, "status": "failed", "output": "Too long"},
        {"number": "2.1", "score": 1, "visibility": "after_published"},
        {"name": "Thank you for submitting"},
    ]
    submissions = {
        "submission_1": attempt(
            "2026-01-05 10:00", **{":submitters": [ADA], ":results": {"tests": tests}}
        ),
        "submission_2": attempt("2026-01-05 10:00", **{":submitters": [BO], ":score": 2}),
        "submission_3": attempt("2026-01-06 10:00", **{":submitters": [BO], ":status": "failed"}),
        "submission_4": attempt("2026-01-05 10:00", 2),
    }
    imported = import_course(export("hw1", submissions))
    assert imported.course.results.select("test", "verdict", "message").rows() == [
        ("style", "pass", None),
        ("style (2)", "wrong", "Too long"),
        ("test 2.1", "pass", None),
    ]
    assert imported.course.tests["hidden"].to_list() == [False, False, True]
    assert imported.course.attempts["passed"].to_list() == [False, True]
    assert imported.left_out.select("row", "reason").rows() == [
        ("submission_4", "no student"),
        ("submission_3", "no outcome and no code"),
    ]


def test_a_later_export_adds_the_new_attempt_and_keeps_the_old_code(export):
    first = attempt("2026-01-05 10:00", 0, **{":submitters": [ADA]})
    second = attempt("2026-01-06 10:00", 2, **{":submitters": [ADA], ":history": [first]})
    course = import_course(export("a/hw1", {"s1": first}, {"s1/a.py": "old"})).course
    course = import_course(export("b/hw1", {"s2": second}, {"s2/a.py": "new"}), course).course
    assert course.attempts.select("code", "passed").rows() == [("old", False), ("new", True)]


def test_cohorts_join_by_name_and_a_roster_adds_who_is_missing(export, files):
    staff = {":name": "Tess", ":email": "tess@example.edu"}
    autumn = export("autumn/hw1", {"s1": attempt("2025-10-05 10:00", 2, **{":submitters": [BO]})})
    spring = {
        f"s{n}": attempt("2026-03-05 10:00", 2, **{":submitters": [who]})
        for n, who in enumerate([ADA, staff])
    }
    roster = "First Name,Last Name,SID,Email,Role\nAda,King,11,,Student\n"
    roster += "Cy,Ng,13,cy@example.edu,Student\nTess,,,TESS@example.edu,TA\n"
    course = import_course(autumn, cohort="autumn").course
    course = import_course(
        [export("other", spring), files({"class.csv": roster})],
        course,
        cohort="spring",
        problem="hw1",
    ).course
    assert course.problems["problem"].to_list() == ["hw1"]
    assert course.students.select("student", "name", "cohort").rows() == [
        ("bo@example.edu", "Bo Li", "autumn"),
        ("ada@example.edu", "Ada King", "spring"),
        ("13", "Cy Ng", "spring"),
    ]


def test_downloads_that_were_not_renamed_stay_apart(export):
    source = export("submissions", {"s1": attempt("2026-01-05 10:00", 2, **{":submitters": [BO]})})
    assert import_course(source).course.problems["problem"].to_list() == ["assignment_7_export"]


def test_rubys_tags_and_aliases_are_plain_data(files):
    text = """---
submission_1:
  :submitters: &team
  - :email: ada@example.edu
  :created_at: !ruby/object:ActiveSupport::TimeWithZone
    utc: 2026-01-05 10:00:00.000000000 Z
  :results: !ruby/hash:ActiveSupport::HashWithIndifferentAccess
    score: 3
  :history:
  - {":submitters": *team, ":created_at": 2026-01-05 01:00:00 -08:00, ":score": 1}
"""
    course = import_course(files({"hw/submission_metadata.yml": text})).course
    assert course.attempts["time"].dt.hour().to_list() == [9, 10]
    assert course.attempts["passed"].to_list() == [False, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: [", "not YAML"),
        ("- 1", "not Gradescope's"),
        ("[" * 200 + "]" * 200, "nests over"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "repeats",
        ),
    ],
    ids=lambda value: value[:12],
)
def test_broken_metadata_gets_a_message(files, text, message):
    with pytest.raises(UserError, match=message):
        import_course(files({"hw/submission_metadata.yml": text}))
