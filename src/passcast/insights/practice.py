"""What to practise next."""

from collections.abc import Iterable, Iterator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from numpy.typing import NDArray

from passcast.course import Course
from passcast.course.catalogue import Catalogue
from passcast.course.ids import known, problem_rows, rows_of
from passcast.errors import UserError
from passcast.grading import with_outcomes
from passcast.insights.concept_mastery import forecast_all, present
from passcast.insights.syllabus import Syllabus, prerequisites
from passcast.methods import Model, Probabilities
from passcast.progress import log
from passcast.situation import is_self_paced, situation_of

Flags = NDArray[np.bool_]

NEAR = 0.1
"""A forecast this close to the chosen chance counts as near it."""
MASTERED = 0.7
"""A concept with this mean forecast is in place."""
MOST_CONCEPTS = 2
"""A student is never sent to revise more at once."""
GOALS = {"first": "passing first time", "solved": "solving it"}
SCHEMA = {
    "student": pl.String(),
    "rank": pl.Int64(),
    "problem": pl.String(),
    "title": pl.String(),
    "probability": pl.Float64(),
    "concept": pl.String(),
    "mastery": pl.Float64(),
    "reason": pl.String(),
}
_SYLLABUSES: WeakKeyDictionary[Catalogue, tuple[Syllabus, Flags]] = WeakKeyDictionary()


def practice_problems(course: Course, cohort: str | None = None) -> list[str]:
    """The problems of the assignments that the class has done, and those in no assignment.

    Where students pick among the assignments, none lies ahead, and so all problems are open.
    """
    done = []
    if course.assignments and course.students.height:
        situation = situation_of(course, cohort=cohort)
        if is_self_paced(situation.course, situation.students, situation.problems):
            return course.problems["problem"].to_list()
        done = situation.done
    assignment = pl.col("assignment")
    open_ = course.problems.filter(assignment.is_null() | assignment.is_in(done))
    return open_["problem"].to_list()


def recommend(
    model: Model,
    course: Course,
    students: Iterable[str] | None = None,
    *,
    chance: float = 0.7,
    count: int = 5,
    problems: Iterable[str] | None = None,
    grade: bool = True,
) -> pl.DataFrame:
    """Up to `count` untried problems for each student, from among `problems`, with reasons.

    By default they come from `practice_problems`, so never from an assignment that lies ahead.
    Problems near `chance` come first, and among them the student's weakest concepts take turns.
    A prerequisite is in place if the student solved half of what they tried on it, or has
    mastered it. Problems that lack one are offered only when no other is left.
    `grade` is as in `predict`.
    """
    if not 0 < chance < 1 or count < 1:
        raise UserError("The chance must lie between 0 and 1, and the count must be 1 or more.")
    course = with_outcomes(course) if grade else course
    chooser = _Chooser(course, GOALS[model.target], chance, count)
    catalogue = chooser.syllabus.problems
    allowed = practice_problems(course) if problems is None else known(course, "problem", problems)
    offered = catalogue.is_in(allowed).to_numpy()
    taken, solves = problem_rows(course, course.steps["problem"]), course.steps["solved"].to_numpy()
    rows = []
    for batch, chances in forecast_all(model, course, present(course, students), catalogue):
        spans = map(slice, *course.spans(batch["student"]))
        for student, theirs, own in zip(batch["student"], spans, chances, strict=True):
            tried, solved = np.zeros((2, catalogue.len()), dtype=bool)
            tried[taken[theirs]] = solved[taken[theirs][solves[theirs]]] = True
            picks = chooser.choose(own, tried, solved, offered & ~tried)
            rows += [(student, rank, *pick) for rank, pick in enumerate(picks, start=1)]
    if not rows and problems is None and not offered.all():
        log.info(
            "No untried problem is left to practise on. Assignments that lie ahead are not "
            "offered, unless their problems are named."
        )
    return pl.DataFrame(rows, SCHEMA, orient="row")


def _syllabus_and_needs(course: Course) -> tuple[Syllabus, Flags]:
    """The flags say, by concept and concept, whether the first builds on the second.

    Both are kept for each catalogue, since a server asks about one many times a second.
    """
    if course.catalogue not in _SYLLABUSES:
        syllabus = Syllabus.of(course.concepts, course.problems["problem"])
        concepts, edges = syllabus.concepts, prerequisites(course)
        needs = np.zeros((concepts.len(), concepts.len()), dtype=bool)
        needs[rows_of(edges["concept"], concepts), rows_of(edges["prerequisite"], concepts)] = True
        _SYLLABUSES[course.catalogue] = syllabus, needs
    return _SYLLABUSES[course.catalogue]


class _Chooser:
    def __init__(self, course: Course, goal: str, chance: float, count: int) -> None:
        self.goal, self.chance, self.count = goal, chance, count
        self.syllabus, self.needs = _syllabus_and_needs(course)
        self.titles = course.problems["title"]

    def choose(
        self, chances: Probabilities, tried: Flags, solved: Flags, open_: Flags
    ) -> Iterator[tuple[Any, ...]]:
        """One student's picks, from arrays with an entry for each problem."""
        covers, names = self.syllabus.covers, self.syllabus.concepts
        levels = self.syllabus.means(chances)
        shaky = (levels < MASTERED) & (2 * covers[solved].sum(0) < covers[tried].sum(0).clip(1))
        ready = open_ & ~covers[:, self.needs[:, shaky].any(1)].any(1)
        candidates = np.flatnonzero(ready if ready.any() else open_)
        gaps = np.abs(chances - self.chance)
        candidates = candidates[np.argsort(gaps[candidates], kind="stable")]

        # A problem counts for its weakest concept; one without concepts comes after them all.
        weakest_first = np.argsort(levels, kind="stable")
        covered = np.c_[covers[candidates][:, weakest_first], np.ones(len(candidates), bool)]
        place = covered.argmax(axis=1)
        turn = (pl.Series(place).rank("ordinal") - pl.Series(place).rank("min")).to_numpy()
        order = np.lexsort((place, turn, place == len(levels), gaps[candidates].clip(NEAR)))
        for pick in order[: self.count]:
            problem, concept, level = int(candidates[pick]), None, None
            said = [f"The chance of {self.goal} is {chances[problem]:.0%}."]
            if place[pick] < len(levels):
                weakest = int(weakest_first[place[pick]])
                concept, level = names[weakest], levels[weakest]
                said.append(
                    f"It works on {concept} (mastery {level:.0%}, "
                    f"number {place[pick] + 1} of {len(levels)} from the weakest)."
                )
            needed = self.needs[covers[problem]].any(0)
            lacking = weakest_first[(needed & shaky)[weakest_first]]
            if missing := names.gather(lacking[:MOST_CONCEPTS]).to_list():
                said.append(
                    f"Nothing left has its prerequisites in place: revise {' and '.join(missing)}."
                )
            elif needed.any():
                said.append("Its prerequisites are in place.")
            name, title = self.syllabus.problems[problem], self.titles[problem]
            yield name, title, chances[problem], concept, level, " ".join(said)
