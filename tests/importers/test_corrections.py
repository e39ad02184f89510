"""Rejudges, corrections by hand, and imports that come again or at once."""

import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import polars as pl
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from passcast.course import read_course, write_course
from passcast.importers import import_course, import_into
from passcast.importers.record import FOLDER

HEADER = "student,problem,time,verdict\n"
NOON = "2026-02-03 12:00"


@pytest.fixture
def course(tmp_path):
    return tmp_path / "course"


@pytest.fixture
def bring(files, course):
    return lambda text, name="log.csv", **more: import_into(course, files({name: text}), **more)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def passes(imported):
    return imported.course.attempts["passed"].to_list()


@pytest.mark.parametrize(
    "older", ["verdict\n{},wrong", "score\n{},0.5", "test_1\n{},0", "score,test_1\n{},0,0"]
)
@pytest.mark.parametrize("newer", ["verdict\n{},AC", "score\n{},1", "test_2\n{},1"])
def test_the_newest_copy_replaces_the_whole_outcome(files, older, newer):
    texts = (f"student,problem,time,{it.format(f'a,p,{NOON}')}\n" for it in (older, newer))
    first, second = (files({f"{n}.csv": text}) for n, text in enumerate(texts))
    later = import_course(second, import_course(first).course)
    assert passes(later) == passes(import_course([first, second])) == [True]
    assert "Changed by a newer copy: 1 outcome." in later.account()
    assert "test_1" not in later.course.results["test"]


def test_a_copy_that_agrees_keeps_the_results(bring):
    bring(f"student,problem,time,test_1,test_2\na,p,{NOON},1,0\n")
    again = bring(f"student,problem,time,score\na,p,{NOON},0.5\n", "marks.csv")
    assert (again.course.results.height, again.changed_outcomes) == (2, 0)


def test_later_results_replace_the_courses(bring):
    bring("submission,student,problem,score,test_1\n7,a,p,0,0\n")
    assert passes(bring("submission,test,verdict\n7,test_1,pass\n", "rejudged.csv")) == [True]


def test_corrections_stay_until_the_source_changes(bring, course):
    log = f"{HEADER}a,p,{NOON},wrong\nb,p,2062-02-03 12:00,wrong\ntest,p,{NOON},pass\n"
    assert "row 3 (2062-02-03)" in bring(log).account()
    (course / "submissions.csv").write_text(f"{HEADER}a,p,{NOON},pass\nb,p,{NOON},wrong\n")
    edit(course / "students.csv", "test,,,,\n", "")
    again = bring(log)
    assert passes(again) == [True, False]
    assert again.course.students["student"].to_list() == ["a", "b"]
    assert "Kept: 3 changes" in again.account()
    rejudged = bring(log.replace("wrong", "timeout"))
    rows = rejudged.course.attempts.select("verdict", pl.col("time").dt.year()).rows()
    assert rows == [("timeout", 2026)] * 2
    assert passes(bring(log, overwrite=True)) == [False, False, True]


def test_a_correction_without_times_or_ids_stays_and_hides_no_new_row(bring, course):
    log = "student,problem,verdict\na,p,pass\n"
    bring(log)
    edit(course / "submissions.csv", "pass", "wrong")
    assert passes(bring(log + "a,p,wrong\n")) == [False, False]


def test_corrections_to_the_catalogue_stay_until_the_source_changes(bring, course):
    tests = "problem,test,input,expected,hidden\np,t,1,2,no\np,u,3,4,no\n"
    bring(f"{HEADER}a,p,{NOON},pass\n", "work.csv")
    bring(tests)
    (course / "tests.csv").write_text("problem,test,input,expected,hidden\np,t,1,20,yes\n")
    columns = ("test", "expected", "hidden")
    assert bring(tests).course.tests.select(columns).rows() == [("t", "20", True)]
    changed = bring(tests.replace("1,2", "1,5"))
    assert changed.course.tests.select(columns).rows() == [("t", "5", True)]


@pytest.mark.parametrize("recorded", [True, False], ids=["with a record", "without"])
@pytest.mark.parametrize("clock", [" 1{}:00", "T1{}:00:00"])
def test_another_time_zone_corrects_the_rows(bring, course, recorded, clock):
    log = HEADER + "".join(f"a,p,2026-02-03{clock.format(n)},{n % 2}\n" for n in range(3))
    bring(log)
    if not recorded:
        shutil.rmtree(course / FOLDER)
    for zone, first in (("Europe/Berlin", 9), ("Europe/Berlin", 9), ("Asia/Tokyo", 1)):
        rows = bring(log, time_zone=zone).course.attempts
        assert rows["time"].dt.hour().to_list() == [first, first + 1, first + 2]
        assert rows["passed"].to_list() == [False, True, False]


def test_another_order_of_day_and_month_corrects_the_rows(bring):
    log = f"{HEADER}a,p,01/02/2026 10:00,pass\n"
    for day_first, month in ((False, 1), (True, 2)):
        times = bring(log, day_first=day_first).course.submissions["time"]
        assert times.dt.month().to_list() == [month]


def test_a_date_that_is_mended_in_the_source_is_mended_in_the_course(bring):
    log = f"{HEADER}a,p,2962-02-03 09:30,wrong\nb,p,{NOON},pass\n"
    assert "row 2 (2962-02-03)" in bring(log).account()
    mended = bring(log.replace("2962", "2026") + "a,p,2026-02-04 10:00,wrong\n")
    assert mended.course.submissions["time"].dt.year().to_list() == [2026] * 3
    assert "Corrected the time of 1 submission" in mended.account()


def test_a_rejudge_with_a_new_time_is_known_by_its_id(bring):
    log = f"submission,{HEADER}71,a,p,2026-02-03 09:30,wrong\n72,b,p,{NOON},pass\n"
    bring(log, "monday.csv")
    bring(log.replace("03 09:30,wrong", "05 16:00,pass"), "friday.csv")
    rows = bring(log, "monday.csv").course.attempts
    assert rows.select(pl.col("time").dt.day(), "passed").rows() == [(5, True), (3, True)]


@pytest.mark.parametrize("rejudge", ["log.csv", "friday.csv"])
def test_an_old_export_under_a_new_name_does_not_undo_a_rejudge(bring, rejudge):
    old = f"{HEADER}a,p,{NOON},wrong\n"
    bring(old)
    bring(old.replace("wrong", "pass"), rejudge)
    for _ in range(2):
        again = bring(old, "log (1).csv")
        assert passes(again) == [True]
        assert "Kept: 1 change" in again.account()
    assert passes(bring(old, "log (1).csv", overwrite=True)) == [False]


def test_an_export_that_changes_back_under_its_own_name_is_a_rejudge(bring):
    for verdict in ("wrong", "pass", "wrong"):
        assert passes(bring(f"{HEADER}a,p,{NOON},{verdict}\n")) == [verdict == "pass"]


def test_like_rejudges_of_two_students_are_two_exports(bring):
    bring(f"{HEADER}a,p,{NOON},wrong\nb,p,{NOON},wrong\n")
    bring(f"{HEADER}a,p,{NOON},pass\n", "a.csv")
    assert passes(bring(f"{HEADER}b,p,{NOON},pass\n", "b.csv")) == [True, True]


def test_numbers_of_attempts_do_not_make_two_submissions_one(bring):
    both = f"submission,{HEADER}1,b,p,{NOON},pass\n"
    bring(f"{both}1,a,p,2026-02-03 09:30,wrong\n")
    assert passes(bring(f"{both}1,a,p,2026-02-09 09:30,wrong\n")) == [False, False, True]


def test_imports_at_once_take_turns(files, course):
    sources = [files({f"{who}.csv": f"{HEADER}{who},p,{NOON},pass\n"}) for who in "abcd"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda source: import_into(course, source), sources))
    assert sorted(read_course(course).submissions["student"]) == list("abcd")


def test_a_users_file_is_not_replaced_by_the_list_of_rows_left_out(bring, course):
    bring(f"{HEADER}a,p,{NOON},pass\n")
    (course / "import-left-out.csv").write_text("my notes\n")
    assert "a file of yours" in bring(f"{HEADER}a,,{NOON},pass\n").account()
    assert (course / "import-left-out.csv").read_text() == "my notes\n"


class Term(RuleBasedStateMachine):
    """A judge takes and rejudges submissions, while a teacher imports exports and corrects them."""

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.course = self.folder / "course"
        self.judged = {("a", 0): False}  # by student and hour, whether the judge now says pass
        self.said = {}  # what the newest export said
        self.right = {}  # what the course must say
        self.exports = []

    def teardown(self):
        shutil.rmtree(self.folder)

    @rule(student=st.sampled_from("ab"), hour=st.integers(0, 2), passed=st.booleans())
    def judge(self, student, hour, passed):
        self.judged[student, hour] = passed

    @rule(column=st.sampled_from(["verdict", "score", "test_1"]), first_hour=st.integers(0, 1))
    def import_an_export(self, column, first_hour):
        rows = {key: passed for key, passed in self.judged.items() if key[1] >= first_hour}
        if not rows:
            return
        lines = (f"{who},p,2026-02-03 1{hour}:00,{ok:d}\n" for (who, hour), ok in rows.items())
        text = f"student,problem,time,{column}\n{''.join(lines)}"
        is_a_copy = any(text == earlier.read_text() for earlier in self.exports)
        self.exports.append(self.folder / f"export{len(self.exports)}.csv")
        self.exports[-1].write_text(text)
        import_into(self.course, self.exports[-1])
        if is_a_copy:
            return
        self.right |= {key: ok for key, ok in rows.items() if self.said.get(key) != ok}
        self.said |= rows

    @precondition(lambda self: self.exports)
    @rule(data=st.data())
    def import_an_earlier_export_again(self, data):
        import_into(self.course, data.draw(st.sampled_from(self.exports)))

    @precondition(lambda self: self.right)
    @rule(data=st.data(), remove=st.booleans())
    def correct_by_hand(self, data, remove):
        student, hour = key = data.draw(st.sampled_from(sorted(self.right)))
        course = read_course(self.course)
        chosen = (pl.col("student") == student) & (pl.col("time").dt.hour() == 10 + hour)
        rest = course.where(~chosen)
        if passed := not self.right.pop(key) or not remove:
            self.right[key] = passed
            row = course.submissions.filter(chosen).with_columns(verdict=pl.lit("pass"), score=1.0)
            rest = replace(rest, submissions=pl.concat([rest.submissions, row]))
        write_course(rest, self.course)

    @invariant()
    def the_course_is_right(self):
        if self.exports:
            attempts = read_course(self.course).attempts
            rows = attempts.select("student", pl.col("time").dt.hour() - 10, "passed").rows()
            assert sorted(rows) == sorted((*key, passed) for key, passed in self.right.items())


TestTerm = Term.TestCase
TestTerm.settings = settings(
    max_examples=10,
    stateful_step_count=10,
    phases=[Phase.generate],
    deadline=None,
    derandomize=True,
    database=None,
)
