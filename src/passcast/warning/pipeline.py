"""From a class's situation to its early warning."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from passcast.course import Course
from passcast.grading import with_outcomes
from passcast.situation import Situation, onward, situation_of, spoken_name
from passcast.situation.optional_columns import exam_marks, unreadable
from passcast.terms import counted
from passcast.warning.activity import KEEPING_UP
from passcast.warning.forecast import Cohort, RoundForecast, forecast
from passcast.warning.kinds_of_help import Diagnosis
from passcast.warning.rounds import MONTH, RUN, Basis, rounds_of
from passcast.warning.track_record import (
    RECORD,
    Ranking,
    better_ranking,
    listed,
    past_lists,
    ranked,
    scored,
)
from passcast.warning.trust import (
    Changes,
    ExamLink,
    Standing,
    advice,
    changes_since,
    exam_link,
    standing_of,
)


@dataclass(frozen=True)
class EarlyWarning:
    """Who is likely to fall behind next, and how far to trust that."""

    question: str
    """What falling behind means here, as a phrase."""
    students: pl.DataFrame
    """The whole class, in the order in which to offer help.

    `behind` is the chance of falling behind. `share` and `attempting` are the shares of the
    problems that the student is expected to solve and to attempt, and `count` is how many they
    have solved so far. `named` marks the short list, and `new` those who were not on the last one.
    `kind` is a key of `KINDS` or null, and `reasons` a list of sentences. Students who cannot be
    told apart share a `place`. `fell_behind` is what happened, when looking back.
    """
    problems: pl.DataFrame
    """student and problem, with the chances that they `attempt` and `solve` it."""
    informed: bool
    """Whether the class has done any work to go on."""
    ranked_by: Ranking
    record: pl.DataFrame
    """A row for each recent assignment: how the list made before it turned out.

    Of the `students`, so many `fell_behind` where so many were `expected`. `hits` of the `named`
    did, and `count_hits` of as many named by the count. `auc` and `count_auc` judge the whole
    order. The class solved a `share` of the problems, against an `expected_share`.
    """
    past_lists: dict[str, pl.DataFrame]
    """By assignment, the lists behind the `record`; see `track_record.past_lists`."""
    outcome: dict[str, Any] | None
    """The same for this very list, when looking back."""
    judged: pl.DataFrame
    """The `record`, and then the `outcome`. `standing` and `advice` rest on it."""
    standing: Standing
    changes: Changes | None
    exam: ExamLink | None
    advice: list[str]
    """What to rely on, in sentences that name no student."""
    notes: tuple[str, ...]
    """Those of the situation, and any on deadlines and exam marks that cannot be read."""


def early_warning(
    course: Course,
    *,
    assignment: str | None = None,
    problems: Iterable[str] | None = None,
    cohort: str | None = None,
    grade: bool = True,
) -> EarlyWarning:
    """Who will fall behind on the next assignment, or on the named assignment or problems.

    A class that has done every listed assignment is forecast for one more like its last.
    With `grade`, programs that have no outcome are run first.
    """
    course = with_outcomes(course) if grade else course
    situation = situation_of(course, assignment, problems, cohort)
    if situation.looking_back and assignment is None and not problems:
        situation = onward(situation)
    return warn(situation)


def warn(situation: Situation) -> EarlyWarning:
    """The early warning for a class's situation. It learns from nothing that came later."""
    course, past, coming = situation.course, situation.past, situation.problems
    rounds = rounds_of(past, _enrolled(course, situation.cohort), coming, situation.under_way)
    basis, names = rounds.basis, rounds.names
    earlier = {
        name: other
        for name in situation.earlier_cohorts
        if (other := Cohort(rounds_of(past, _enrolled(course, name), []))).rounds.basis == basis
    }
    cohort = Cohort(rounds, _last_time(situation.earlier_selves, earlier.values()))
    coming = coming if basis == "assignment" else []

    lists = past_lists(cohort, [*earlier.values()])
    record = pl.DataFrame([scored(*item) for item in lists.items()], RECORD)
    ranked_by = better_ranking(lists)
    chances = forecast(cohort, coming, [*earlier.values()])
    in_class = pl.col("student").is_in(situation.students)
    students = ranked(listed(cohort, chances).with_row_index("row").filter(in_class), ranked_by)
    informed = students["place"].n_unique() > 1 or bool(names)
    students = students.with_columns(named=pl.col("named") & informed)
    changes = changes_since(names[-1], lists.get(names[-1]), students) if names else None

    outcome = None
    students = students.with_columns(fell_behind=pl.lit(None, pl.Boolean))
    if situation.looking_back and coming:
        students = _with_what_happened(students, course, coming)
        outcome = scored(situation.assignment or "these problems", students) if informed else None
    judged = pl.concat([record, pl.DataFrame([outcome] if outcome else [], RECORD)])
    return EarlyWarning(
        question=_question(situation, basis, chances.solve.shape[1]),
        students=_explained(students, situation, Diagnosis(cohort, coming), changes),
        problems=_by_problem(cohort, coming, chances),
        informed=informed,
        ranked_by=ranked_by,
        record=record,
        past_lists=lists,
        outcome=outcome,
        judged=judged,
        notes=(*situation.notes, *unreadable(course)),
        standing=standing_of(judged),
        changes=changes,
        exam=_exam(situation, students, earlier, len(names)),
        advice=list(advice(judged, ranked_by, basis))
        if informed
        else ["The class has done no earlier work, so there is nothing to tell students apart by."],
    )


def _enrolled(course: Course, cohort: str | None) -> list[str]:
    """With those who have left a judge: its past is misjudged without them."""
    students = course.students if cohort is None else course.students.filter(cohort=cohort)
    return students["student"].to_list()


def _last_time(selves: dict[str, str], earlier: Iterable[Cohort]) -> dict[str, float]:
    """For each retaker, from the latest cohort that they were in; see `Activity.last_time`."""
    lags: dict[str, float] = {}
    for cohort in earlier:
        if cohort.activity.rounds:
            shares = cohort.activity.share.mean(axis=1)
            own = zip(cohort.rounds.students, shares.mean() - shares, strict=True)
            lags |= {selves[student]: lag for student, lag in own if student in selves}
    return lags


def _question(situation: Situation, basis: Basis, size: int) -> str:
    if basis == "run":
        return f"solving under three quarters of their next run of {RUN} problems"
    if basis == "month":
        return (
            f"submitting nothing in the next {MONTH.days} days, "
            "or solving under three quarters of the problems that they try"
        )
    if situation.problems and situation.assignment is None:
        return f"solving under three quarters of the {counted(len(situation.problems), 'problem')}"
    name = spoken_name(situation.assignment or "the next assignment")
    if size == 1:
        return f"not passing {name}"
    return f"solving under three quarters of the problems of {name}"


def _with_what_happened(
    students: pl.DataFrame, course: Course, problems: list[str]
) -> pl.DataFrame:
    solved = (
        course.steps.filter(pl.col("problem").is_in(problems), "solved")
        .group_by("student")
        .agg(solved=pl.n_unique("problem") / len(problems))
    )
    return (
        students.join(solved, on="student", how="left", maintain_order="left")
        .with_columns(pl.col("solved").fill_null(0))
        .with_columns(fell_behind=pl.col("solved") < KEEPING_UP)
    )


def _explained(
    students: pl.DataFrame, situation: Situation, diagnosis: Diagnosis, changes: Changes | None
) -> pl.DataFrame:
    retakers = set(situation.earlier_selves.values())
    kinds, reasons = [], []
    for student, row, named, behind in students.select(
        "student", "row", "named", "behind"
    ).iter_rows():
        kinds.append(diagnosis.kind(row, named) if behind else None)
        again = ["Is taking the course again."] if student in retakers else []
        reasons.append(diagnosis.reasons(row) + again)
    return students.select(
        *("student", "place", "behind", "share", "attempting", "count", "named"),
        new=pl.col("student").is_in(changes.new if changes else []),
        kind=pl.Series(kinds, dtype=pl.String),
        reasons=pl.Series(reasons, dtype=pl.List(pl.String)),
        fell_behind="fell_behind",
    )


def _by_problem(cohort: Cohort, coming: list[str], chances: RoundForecast) -> pl.DataFrame:
    students = cohort.rounds.students
    columns = {
        "student": pl.Series(np.repeat(students, len(coming)), dtype=pl.String),
        "problem": pl.Series(coming * len(students), dtype=pl.String),
        "attempt": chances.attempt[:, : len(coming)].ravel(),
        "solve": chances.solve[:, : len(coming)].ravel(),
    }
    return pl.DataFrame(columns)


def _exam(
    situation: Situation, students: pl.DataFrame, earlier: dict[str, Cohort], index: int
) -> ExamLink | None:
    """For the latest earlier cohort with marks, after as many rounds; else for the class itself."""
    cohorts = list(earlier.values())
    for place, (name, cohort) in reversed(list(enumerate(earlier.items()))):
        if (marks := exam_marks(situation.course, cohort.rounds.students)) is not None:
            past = cohort.before(index)
            coming = next(iter(cohort.rounds.problems[index:]), [])
            theirs = ranked(listed(past, forecast(past, coming, cohorts[:place])), "forecast")
            return exam_link(theirs, marks, name, f"cohort {name}")
    marks = exam_marks(situation.course, situation.students)
    return None if marks is None else exam_link(students, marks, situation.cohort, "this class")
