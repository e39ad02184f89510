"""A model, a course, and what has been posted since."""

import time
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import polars as pl

from passcast.course import Course
from passcast.course.ids import not_listed
from passcast.grading import mention_ungraded
from passcast.insights import Hint, HintBook, mastery, recommend
from passcast.insights.hints import STEPS
from passcast.live.classroom import Classroom
from passcast.live.merging import extended, merged, submission_of, whole, with_replaced
from passcast.live.posts import Asker, Conflict, Problem, ProblemTest, Submission, Unknown
from passcast.live.roster import Roster, Spellings
from passcast.live.store import Store
from passcast.methods import Model
from passcast.warning import EarlyWarning

STUDENTS_KEPT = 2_000
HINT_BOOK_SECONDS = 600
SECONDS_TO_PREPARE = 30
"""How long a new model may simulate attempts at untried problems before it starts to answer."""


class Live:
    """Answers that equal `model.predict(live.course(), ...)`, at the cost of one student's history.

    A step in progress counts as if it had ended: its first attempt is final, and it is unsolved
    until an attempt passes. Posts go to the SQLite file `store`, or else last only as long as
    this object. Threads may share it. No answer waits for simulated attempts: a new problem's tests
    are forecast without them for the few seconds that they take. The judge is the grader here, so
    a submission counts only once it has an outcome.
    """

    def __init__(self, model: Model, course: Course, store: Path | str | None = None) -> None:
        self._store = Store(store)
        at_start, self._start = merged(course, self._store)
        mention_ungraded(at_start)
        self._roster = Roster(at_start)
        # Other processes post too. Each of these is up to date as far as its post number says.
        self._recent: OrderedDict[str, tuple[Course, int]] = OrderedDict()
        self._students, self._students_post = Spellings(at_start.students["student"]), self._start
        self._catalogue, self._catalogue_post = at_start.catalogue, self._start
        self._problems = Spellings(self._catalogue.tests_of)
        self._hints_expire = 0.0
        self._classroom = Classroom(self._store, self.course, course.students["student"])
        self.swap(model)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._store.close()

    def submit(self, submission: Submission | Mapping[str, Any]) -> bool:
        """Record a submission, or a new outcome of a known one. False if nothing is new."""
        posted = Submission.checked(submission)
        with self._store.transaction(write=True):
            self._refresh_catalogue()
            ids = {
                "student": self._student(posted.student),
                "problem": self._problems.as_known(posted.problem),
            }
            listed = self._catalogue.tests_of.get(ids["problem"])
            posted = posted.model_copy(update=ids).with_listed_tests(listed or [])
            posted, earlier = posted.reconciled(listed or []), None
            if found := self._find(posted.submission):
                earlier = submission_of(found.submissions.row(0, named=True), found.results)
                posted = posted.after(earlier)
                if posted.model_dump() == earlier.model_dump():
                    return False
            elif posted.time is None:
                posted = posted.model_copy(update={"time": datetime.now(UTC)})
            tests = [
                ProblemTest(test=result.test)
                for result in posted.results
                if result.test not in (listed or ())
            ]
            if tests or listed is None:
                self._record_problem(Problem(problem=posted.problem, tests=tests))
            self._store.add_submission(posted, replaced=earlier)
        return True

    def add_problem(self, problem: Problem | Mapping[str, Any]) -> None:
        """List a new problem, or change the given fields and tests of a known one."""
        posted = Problem.checked(problem)
        with self._store.transaction(write=True):
            self._refresh_catalogue()
            self._record_problem(posted)

    def swap(self, model: Model) -> None:
        """Answer with this model from now on. One that cannot forecast is not taken."""
        course = self._course_of("anyone")
        model = model.with_patience(SECONDS_TO_PREPARE)
        model.predict(course, grade=False)
        self.model = model.with_patience(0)

    def forecast(self, student: str, problems: Iterable[str] | None = None) -> pl.DataFrame:
        """The forecast table for the named problems, or else for all untried ones."""
        course = self._course_of(student)
        if problems is not None:
            typed = [problems] if isinstance(problems, str) else list(problems)
            named = Asker.checked({"student": student, "problems": typed}).problems
            problems, listed = list(map(self._problems.as_known, named)), course.catalogue.tests_of
            for problem in problems:
                if problem not in listed:
                    cause = not_listed("problem", problem, listed)
                    raise Unknown("problem", f"{cause} If it is new, post it first.")
        return self.model.predict(course, problems=problems, grade=False)

    def mastery(self, student: str) -> pl.DataFrame:
        return mastery(self.model, self._course_of(student), grade=False)

    def recommend(self, student: str, chance: float = 0.7, count: int = 5) -> pl.DataFrame:
        course = self._course_of(student)
        problems = self._classroom.practice_problems(course.catalogue)
        return recommend(
            self.model, course, chance=chance, count=count, problems=problems, grade=False
        )

    def early_warning(
        self, assignment: str | None = None, cohort: str | None = None
    ) -> EarlyWarning:
        """Who will fall behind, from everything posted so far. It needs the whole class."""
        return self._classroom.warning(assignment, cohort)

    def outlook(self, student: str, assignment: str | None = None) -> dict[str, Any]:
        """One student's row of the early warning, with its `question` and their `problems`."""
        student = self._course_of(student).students["student"].item()
        found = self.early_warning(assignment)
        row = found.students.filter(student=student)
        if row.is_empty():
            raise Unknown("student", f"'{student}' is not an active member of the class.")
        problems = found.problems.filter(student=student).drop("student").to_dicts()
        return row.row(0, named=True) | {"question": found.question, "problems": problems}

    def hint(self, submission: str, steps: int = STEPS, show_change: bool = False) -> Hint:
        """A hint on a failing submission, as `passcast.hint` gives it, without hidden tests."""
        with self._store.transaction():
            self._refresh_catalogue()
            found = self._find(submission)
        if not found:
            raise Unknown("submission", f"there is none with the id '{submission}'.")
        failing = found.attempts.filter(~pl.col("passed")).drop_nulls("code")
        if failing.is_empty():
            raise Conflict("submission", "a hint needs a submission that has code and failed.")
        if time.monotonic() > self._hints_expire:
            self._hints = HintBook(self.course())
            self._hints_expire = time.monotonic() + HINT_BOOK_SECONDS
        results = found.results if found.results.height else None  # a post may have a verdict alone
        [hint] = self._hints.hints(failing, results, steps=steps, show_change=show_change)
        return hint

    def course(self) -> Course:
        """The whole course, with everything posted so far."""
        with self._store.transaction():
            posted = self._store.since(self._start)
        return whole(self._roster.course, posted)

    def _course_of(self, typed: str) -> Course:
        typed = Asker.checked({"student": typed}).student
        with self._store.transaction():
            self._refresh_catalogue()
            return self._history(self._student(typed))

    # The methods below run inside a transaction, which also keeps other threads out.

    def _history(self, student: str) -> Course:
        """The student's history with the whole catalogue. It is the same object until a post."""
        if student not in self._recent:
            self._recent[student] = self._roster.course_of(student), self._start
        course, post = self._recent.pop(student)
        course = extended(course, self._store.of_student(student, since=post))
        course = course.with_catalogue(self._catalogue)
        self._recent[student] = course, self._store.latest()
        if len(self._recent) > STUDENTS_KEPT:
            self._recent.popitem(last=False)
        return course

    def _student(self, typed: str) -> str:
        if typed not in self._students:
            self._students.add(self._store.students(since=self._students_post))
            self._students_post = self._store.latest()
        return self._students.as_known(typed)

    def _find(self, submission: str) -> Course | None:
        """A course of just that submission, in its latest version."""
        student = self._roster.owner_of(submission) or self._store.owner_of(submission)
        if student is None:
            return None
        return self._history(student).where(pl.col("submission") == submission)

    def _refresh_catalogue(self) -> None:
        if posted := self._store.of_catalogue(since=self._catalogue_post):
            course = self._roster.course.with_catalogue(self._catalogue)
            self._catalogue = extended(course, posted).catalogue
            self._catalogue_post = self._store.latest()
            self._problems.add(posted["problems"]["problem"])
            self._hints_expire = 0.0  # a test may have become hidden

    def _record_problem(self, posted: Problem) -> None:
        problem = self._problems.as_known(posted.problem)
        listed = self._catalogue.problems.filter(problem=problem).to_dicts()
        listed_tests = self._catalogue.tests.filter(problem=problem).iter_rows(named=True)
        present = {row["test"]: row for row in listed_tests}
        row = posted.model_dump(exclude={"tests"}) | {"problem": problem}
        tests = [test.model_dump() | {"problem": problem} for test in posted.tests]
        self._store.add_problem(
            with_replaced("problems", row, listed[0] if listed else None),
            [with_replaced("tests", test, present.get(test["test"])) for test in tests],
        )
