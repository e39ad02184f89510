"""A model, a course, and what has been posted since."""

import time
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

import polars as pl

from passcast.course import Course
from passcast.insights import Hint, HintBook, mastery, recommend
from passcast.live.posts import Asker, Conflict, Problem, ProblemTest, Result, Submission, Unknown
from passcast.live.roster import Roster
from passcast.live.store import Store, extended, merged
from passcast.methods import Model

STUDENTS_KEPT = 2_000
HINT_BOOK_SECONDS = 600
QUERY = {"student": pl.String, "problem": pl.String, "test": pl.String, "seen": pl.Int64}


class Live:
    """Answers that equal `model.predict(live.course(), ...)`, at the cost of one student's history.

    A step in progress counts as if it had ended: its first attempt is final, and it is unsolved
    until an attempt passes. Posts go to the SQLite file `store`, or else last only as long as
    this object. Threads may share it.
    """

    def __init__(self, model: Model, course: Course, store: Path | str | None = None) -> None:
        self._store = Store(store)
        with self._store.transaction():
            self._start = self._store.latest()
            self._roster = Roster(merged(course, self._store.since(0)))
        self._catalogue_post = self._start
        self._hints_expire = 0.0
        self._adopt(self._roster.course)
        self._recent: OrderedDict[str, tuple[Course, int]] = OrderedDict()
        self.swap(model)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._store.close()

    def submit(self, submission: Submission | Mapping[str, Any]) -> bool:
        """Record a submission for good. False if it was recorded before."""
        posted = Submission.checked(submission)
        with self._store.transaction(write=True):
            if known := self._find(posted.submission):
                if known != posted.model_copy(update={"time": posted.time or known.time}):
                    raise Conflict("submission", f"'{posted.submission}' has other contents.")
                return False
            self._refresh_catalogue()
            listed = self._tests.get(posted.problem)
            tests = [
                ProblemTest(test=r.test) for r in posted.results if r.test not in (listed or ())
            ]
            if tests or listed is None:
                self._store.add_problem(Problem(problem=posted.problem, tests=tests))
            when = posted.time or datetime.now(UTC)
            self._store.add_submission(posted.model_copy(update={"time": when}))
        return True

    def add_problem(self, problem: Problem | Mapping[str, Any]) -> None:
        """List a new problem, or change the given fields and tests of a known one."""
        posted = Problem.checked(problem)
        with self._store.transaction(write=True):
            self._store.add_problem(posted)

    def swap(self, model: Model) -> None:
        """Answer with this model from now on. One that cannot forecast is not taken."""
        course = self._course_of("anyone")
        model.predict(course, problems=course.problems["problem"].head(1))
        self.model = model

    def forecast(self, student: str, problems: Iterable[str] | None = None) -> pl.DataFrame:
        """The forecast table for the named problems, or else for all untried ones."""
        course = self._course_of(student)
        model, tests = self.model, self._tests
        if problems is None:
            return model.predict(course)
        # The queries that `predict` would build with joins, which take a quarter of the time.
        queries, student = [], course.students.item(0, "student")
        for problem in [problems] if isinstance(problems, str) else dict.fromkeys(problems):
            if problem not in tests:
                raise Unknown("problem", f"'{problem}' is not in the course; post it first.")
            items = [None, *tests[problem]] if model.target == "first" else [None]
            queries += [(student, problem, test, course.steps.height) for test in items]
        return model.forecast(course, pl.DataFrame(queries, QUERY, orient="row")).drop("seen")

    def mastery(self, student: str) -> pl.DataFrame:
        return mastery(self.model, self._course_of(student))

    def recommend(self, student: str, chance: float = 0.7, count: int = 5) -> pl.DataFrame:
        return recommend(self.model, self._course_of(student), chance=chance, count=count)

    def hint(self, submission: str) -> Hint | None:
        """How a peer mended a like failure, without hidden tests. None if nobody has."""
        with self._store.transaction():
            known = self._find(submission)
            self._refresh_catalogue()
            if time.monotonic() > self._hints_expire:
                self._hints = HintBook(merged(self._roster.course, self._store.since(self._start)))
                self._hints_expire = time.monotonic() + HINT_BOOK_SECONDS
        if not known:
            raise Unknown("submission", f"there is none with the id '{submission}'.")
        failed = {row.test: row.verdict for row in known.results if row.verdict != "pass"}
        passed = known.verdict == "pass" if known.verdict else known.score == 1
        if not known.code or (not failed if known.results else passed):
            raise Conflict("submission", "a hint needs a submission that has code and failed.")
        verdict = next(iter(failed.values()), known.verdict or "wrong")
        return self._hints.hint(
            known.problem,
            known.code,
            failed,
            verdict=verdict,
            student=known.student,
            language=known.language,
        )

    def course(self) -> Course:
        """The whole course, with everything posted so far."""
        with self._store.transaction():
            posted = self._store.since(self._start)
        return merged(self._roster.course, posted)

    def _course_of(self, student: str) -> Course:
        """The student's history with the whole catalogue. It is the same object until a post."""
        student = Asker.checked({"student": student}).student
        with self._store.transaction():
            self._refresh_catalogue()
            if student not in self._recent:
                self._recent[student] = self._roster.course_of(student), self._start
            course, post = self._recent.pop(student)
            course = extended(course, self._store.of_student(student, since=post))
            problems, tests = self._catalogue.problems, self._catalogue.tests
            if course.problems is not problems or course.tests is not tests:
                course = replace(course, problems=problems, tests=tests)
            vars(course)["concepts"] = self._catalogue.concepts  # worked out once for everyone
            self._recent[student] = course, self._store.latest()
            if len(self._recent) > STUDENTS_KEPT:
                self._recent.popitem(last=False)
        return course

    def _refresh_catalogue(self) -> None:
        if posted := self._store.of_catalogue(since=self._catalogue_post):
            self._adopt(extended(self._catalogue, posted))
            self._catalogue_post = self._store.latest()

    def _adopt(self, catalogue: Course) -> None:
        tests: dict[str, list[str]] = {problem: [] for problem in catalogue.problems["problem"]}
        for problem, test in catalogue.tests.select("problem", "test").iter_rows():
            tests[problem].append(test)
        self._catalogue, self._tests = catalogue, tests
        self._hints_expire = 0.0  # a test may have become hidden

    def _find(self, submission: str) -> Submission | None:
        tables = self._store.of_submission(submission)
        if not tables and (student := self._roster.owner_of(submission)):
            tables = (
                self._roster.course_of(student).where(pl.col("submission") == submission).tables
            )
        if not tables:
            return None
        results = tables.get("results", pl.DataFrame()).iter_rows(named=True)
        return Submission.model_construct(
            **tables["submissions"].row(0, named=True),
            results=[Result.model_construct(**row) for row in results],
        )
