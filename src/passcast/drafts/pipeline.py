"""The check of one draft, from end to end."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
from threadpoolctl import threadpool_limits

from passcast.course import Course
from passcast.drafts.page import DraftCheck
from passcast.drafts.reading import read_draft
from passcast.drafts.solution import run_solution
from passcast.errors import UserError
from passcast.grading import grade_missing
from passcast.level import PassRate, pass_rates
from passcast.methods import Model, fit
from passcast.report.models import LIGHT_SETTINGS
from passcast.report.simulated_mistakes import simulated_mistakes
from passcast.simulation import ClassMistakes
from passcast.situation import situation_of
from passcast.suggestions import TestStore, find_tests, ready_to_paste
from passcast.syntax import Language, with_languages
from passcast.terms import counted

LANGUAGE_NAMES = {"python": "Python", "java": "Java", "c": "C", "cpp": "C++"}


def check_draft(
    course: Course,
    draft: Path | str,
    model: Model | None = None,
    *,
    problem: str | None = None,
    cohort: str | None = None,
    test_store: TestStore | None = None,
    seed: int = 0,
) -> DraftCheck:
    """A draft's expected pass rate, its likely mistakes, and the tests that it lacks.

    `draft` is a problem's folder, or the id of a problem of the course that nobody has tried.
    `problem` picks one where the folder holds several. `test_store` says how the course keeps its
    tests. Whatever cannot be found out is left empty, and `obstacle` or `notes` say why.
    """
    if course.steps.is_empty():
        course = grade_missing(course)
    found = read_draft(course, draft, problem, test_store or TestStore())
    course, name = found.course, found.problem
    has_class = course.students.height and (model or course.steps.height)
    situation = situation_of(course, problems=[name], cohort=cohort) if has_class else None
    notes = list(found.notes)

    # The fit and the programs need nothing of each other, so each gets a core.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as beside:
        counting = beside.submit(ClassMistakes.of_fixes, course)
        fitting = None
        if situation and not model:
            settings = LIGHT_SETTINGS | {"seed": seed}
            fitting = beside.submit(fit, situation.before, settings=settings, grade=False)
        run = run_solution(course, name)
        findings, mistakes = None, []
        if not run.obstacle:
            of_class = counting.result()
            try:
                findings = find_tests(run.course, name, of_class, seed=seed)
            except UserError as error:
                notes.append(f"No tests can be suggested. {error}")
            if findings and findings.crash:
                notes.append(findings.crash.warning())
            mistakes = simulated_mistakes(run.course, name, of_class, findings)
        model = fitting.result() if fitting else model

    rate = None
    if situation and model:
        rates = pass_rates(model, course, [name], cohort=cohort)
        rate = PassRate(*rates.select(PassRate._fields).row(0))
    suggested = [findings.tests] if findings else []
    tests = pl.concat([course.tests.clear(), run.examples, *suggested], how="diagonal")
    own = course.problems.filter(problem=name).row(0, named=True)
    return DraftCheck(
        title=own["title"] or name,
        cohort=situation.cohort if situation else None,
        students=len(situation.students) if situation else 0,
        level=rate,
        obstacle=run.obstacle,
        failures=run.failures,
        mistakes=mistakes,
        examples=run.examples.height,
        findings=findings,
        tests=tests,
        pasting=ready_to_paste(tests, course, found.store) if tests.height else None,
        notes=[*notes, *_notes_on_class(course, run.language)],
    )


def _notes_on_class(course: Course, language: Language | None) -> Iterator[str]:
    if unjudged := course.submissions.height - course.attempts.height:
        yield f"Left out for want of an outcome: {counted(unjudged, 'submission')}."
    written = with_languages(course.submissions.select("problem", "language").unique(), course)
    languages = written["language"].drop_nulls().unique().sort()
    if language and languages.len() and language not in languages:
        theirs = " and ".join(LANGUAGE_NAMES[it] for it in languages)
        yield (
            f"The draft is in {LANGUAGE_NAMES[language]}, and the class has so far written "
            f"{theirs}. The pass rate assumes that they know the one as well as the other."
        )
