"""Choosing an earlier student's program, and adapting it to the one who is asked about."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import BaseModel

from passcast.course import Course
from passcast.errors import UserError
from passcast.methods.interface import PROGRAMS
from passcast.methods.programs.habits import Habits, blend, habits_of, restyle
from passcast.methods.programs.outline import outline
from passcast.methods.programs.shelf import Chances, Floats, Shelf, ShelvedProgram
from passcast.methods.programs.sources import ProblemSummary, readable, shelve, simulated_shelf
from passcast.progress import log, track
from passcast.syntax import Language, with_languages

FILE = "programs.json"
REMEMBERED = 12
"""How many of a student's latest steps count."""
DECAY = 0.75
"""The weight of a program, against the student's next one."""
CLASS_HABITS = 1.5
"""The weight of the class's habits on the problem, against the student's latest program."""


@dataclass(frozen=True)
class _Reading:
    """What one of a student's earlier programs tells."""

    step: int
    language: Language
    habits: Habits
    resemblance: Floats
    """To each author's program for the same problem; 0 where they wrote none."""


class ProgramBank(BaseModel):
    """Training students' first programs, with no comments and no ids.

    A forecast is one of those programs, chosen by the student's forecast outcomes and by whose
    earlier work theirs resembles, and rewritten in their style. A problem without programs gets
    its solution; else the choice for the most similar problem of the same signature; else an
    outline. Its failing program is one of its simulated attempts, which needs the solution.
    """

    shelves: dict[str, list[Shelf]]
    tasks: dict[str, ProblemSummary]

    @classmethod
    def fit(cls, course: Course) -> "ProgramBank":
        shelves = shelve(course)
        if not shelves:
            raise UserError(
                "The course has no first submission with code that parses as Java, Python, C or "
                "C++, so there is nothing to forecast code from; leave out --code."
            )
        tasks = {
            name: ProblemSummary.of(course, name, own[0].language) for name, own in shelves.items()
        }
        return cls(shelves=shelves, tasks=tasks)

    def forecast(
        self,
        course: Course,
        queries: pl.DataFrame,
        test_chances: pl.DataFrame,
        mistakes: dict[str, int] | None = None,
    ) -> pl.DataFrame:
        """The `PROGRAMS` for each row of student, problem and seen.

        `test_chances` has student, problem, test (null for the whole), seen and probability.
        `mistakes` counts the class's by kind, for simulated attempts.
        """
        key = ["student", "problem", "seen"]
        grouped = test_chances.group_by(key).agg("test", "probability")
        asked = queries.select(key).with_row_index("query").join(grouped, on=key, how="left")
        steps = course.steps.join(queries, on="student", how="semi", maintain_order="left")
        histories = steps.partition_by("student", as_dict=True)
        stand_in = cache(partial(self._stand_in, course))
        simulated = cache(partial(simulated_shelf, course, mistakes=mistakes or {}))
        programs: list[tuple[str, str | None]] = [("", None)] * queries.height
        for student, rows in track(asked.partition_by("student", as_dict=True).items(), "Programs"):
            history = histories.get(student, steps.clear())
            history = history[max(0, min(rows["seen"]) - REMEMBERED) : max(rows["seen"])]
            readings = list(self._read(with_languages(history, course)))
            for query, _, problem, seen, tests, probabilities in rows.iter_rows():
                past = [r for r in reversed(readings) if seen - REMEMBERED <= r.step < seen]
                latest = past[0].language if past else None
                chances = dict(zip(tests or [], probabilities or [], strict=True))
                if own := self.shelves.get(problem):
                    shelf = next((shelf for shelf in own if shelf.language == latest), own[0])
                    code, failing = self._write(shelf, past, chances)
                else:  # the stand-in may be another problem's, whose tests say nothing of these
                    whole: Chances = {None: chances.get(None, np.nan)}
                    code, _ = self._write(stand_in(problem, latest), past, whole)
                    attempts = simulated(problem)
                    failing = self._write(attempts, past, chances)[1] if attempts else None
                programs[query] = code, failing
        return pl.DataFrame(programs, PROGRAMS, orient="row")

    def _read(self, steps: pl.DataFrame) -> Iterator[_Reading]:
        for step, problem, text, language in steps["step", "problem", "code", "language"].rows():
            if code := readable(text, language):
                resemblance = np.zeros(self._author_count)
                for shelf in self.shelves.get(problem, []):
                    if shelf.language == language:
                        resemblance[shelf.authors] = shelf.resemblance(code)
                yield _Reading(step, language, habits_of(code, language), resemblance)

    def _write(
        self, shelf: Shelf, past: list[_Reading], chances: Chances
    ) -> tuple[str, str | None]:
        """The likeliest program, and the likeliest failing one. `past` begins with the latest."""
        past = [reading for reading in past if reading.language == shelf.language]
        weights = DECAY ** np.arange(len(past))
        resemblances = np.reshape([r.resemblance for r in past], (-1, self._author_count))
        affinity = weights @ resemblances[:, shelf.authors] / (np.linalg.norm(weights) or 1)
        own_habits = zip(weights, (reading.habits for reading in past), strict=True)
        habits = blend([*own_habits, (CLASS_HABITS, shelf.habits)])
        code, failing = shelf.choose(affinity, chances), shelf.choose_failing(affinity, chances)
        return (
            restyle(code, shelf.language, habits) + "\n",
            failing and restyle(failing, shelf.language, habits) + "\n",
        )

    def _stand_in(self, course: Course, problem: str, latest: Language | None) -> Shelf:
        """A shelf for a problem that nobody has tried."""
        row = course.problems.filter(problem=problem).select("problem", "language", code="solution")
        _, language, solution = next(with_languages(row, course).iter_rows(), (None, None, None))
        if code := readable(solution, language):
            return Shelf(language=language, programs=[ShelvedProgram(code=code)])
        language = language or latest or next(iter(self.shelves.values()))[0].language
        task = ProblemSummary.of(course, problem, language)
        alike = [
            name
            for name, other in self.tasks.items()
            if other.types == task.types and self.shelves[name][0].language == language
        ]
        if not alike:
            code = outline(language, task.entry, task.types)
            return Shelf(language=language, programs=[ShelvedProgram(code=code)])
        nearest = max(alike, key=lambda name: task.overlap(self.tasks[name]))
        log.warning("%s has no programs or solution, so it gets those of %s.", problem, nearest)
        return self.shelves[nearest][0].renamed(self.tasks[nearest].entry, task.entry)

    @cached_property
    def _author_count(self) -> int:
        return 1 + max(max(shelf.authors) for own in self.shelves.values() for shelf in own)

    def save(self, folder: Path) -> None:
        (folder / FILE).write_text(self.model_dump_json(), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> "ProgramBank":
        return cls.model_validate_json((folder / FILE).read_bytes())
