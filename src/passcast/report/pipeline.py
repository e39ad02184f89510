"""The whole job, stage by stage: choose, forecast, check, explain, render."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import polars as pl
from threadpoolctl import threadpool_limits

from passcast import insights
from passcast.course import Course
from passcast.errors import UserError
from passcast.grading import regrade
from passcast.level import Level
from passcast.methods import Model
from passcast.progress import log
from passcast.report import students
from passcast.report.advice import points_apart, what_to_rely_on
from passcast.report.backtest import backtests
from passcast.report.bug_cards import find_bugs
from passcast.report.contents import Heading, ListSummary
from passcast.report.forecasts import (
    class_means,
    forecast_class,
    forecast_new_problem,
    level_of_forecasts,
    overall_means,
)
from passcast.report.mastery import class_mastery
from passcast.report.models import ModelSource
from passcast.report.new_tests import NewTests, find_new_tests
from passcast.report.notes import notes_on
from passcast.report.page import Report
from passcast.report.problems import examined_problems, with_test_values
from passcast.report.sharing import for_sharing
from passcast.report.simulated_mistakes import of_untried_problems, untried_problems
from passcast.situation import Situation, onward, situation_of
from passcast.suggestions import TestStore
from passcast.terms import Chance, Target, counted
from passcast.warning import EarlyWarning, warn


def report(
    course: Course,
    model: Model | None = None,
    *,
    assignment: str | None = None,
    problems: Iterable[str] | None = None,
    cohort: str | None = None,
    rank_by: Chance = "behind",
    shareable: bool = False,
    simulated: bool = False,
    title: str | None = None,
    test_store: TestStore | None = None,
    seed: int = 0,
) -> Report:
    """A class's forecast for its next assignment, or for the named assignment or problems.

    The list is ranked by the chance of falling `behind`, or by that of passing `first` time or
    having `solved` a problem. `shareable` leaves out identities, code and hidden tests, and
    `simulated` labels the page so, as does a cohort named `simulated...`. `test_store` says in
    which form to write suggested tests.
    """
    if rank_by not in get_args(Chance):
        raise UserError(f"The list can be ranked by: {', '.join(get_args(Chance))}.")
    target: Target = "solved" if rank_by == "solved" else "first"

    # Choose. `situation` is what the models forecast, and `outlook` what the list is for. They
    # differ once the class has done every assignment in the course: the models then look back at
    # the last one, and the list looks ahead to one that the course does not hold yet.
    graded = regrade(course)
    if graded.course.steps.is_empty() and not model:
        raise UserError("The course has no submission with a verdict, a score or results.")
    situation = outlook = situation_of(graded.course, assignment, problems, cohort)
    if situation.looking_back and assignment is None and not problems and rank_by == "behind":
        outlook = onward(situation)

    # Forecast.
    log.info("Forecasting from %s", counted(situation.before.attempts.height, "earlier submission"))
    source = _model_source(situation, model, seed)
    models, forecasts = forecast_class(situation, source, with_code=not shareable)
    level = level_of_forecasts(situation, models, forecasts)
    means = class_means(situation, forecasts, level)
    warning = warn(outlook) if rank_by == "behind" else None
    if warning and not warning.informed:
        warning, rank_by = None, target

    # Check and explain. Neither needs the other, so they run side by side, each on one core.
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(1) as beside:
        checking = beside.submit(backtests, situation, source, models, forecasts, target, seed)
        mistakes_to_simulate, searching = untried_problems(situation), None
        if not shareable:  # this search waits on that thread until the backtests are done
            searching = beside.submit(
                find_new_tests, situation, mistakes_to_simulate, test_store or TestStore(), seed
            )
        log.info("Gathering mastery, bugs and the test audit")
        listed = students.class_table(situation, forecasts)
        # Mastery and the list's two chances must know the last assignment too.
        outlook_models = models if outlook is situation else source.models(outlook.before)
        if outlook is not situation and outlook_models:
            listed = listed.update(forecast_new_problem(outlook, outlook_models), on="student")
        mastery_model = outlook_models.first if outlook_models else None
        reasons = insights.reasons(outlook.before, outlook.students, outlook.problems)
        if warning:
            listed = students.ranked_by_warning(listed, warning, reasons)
        else:
            listed = students.ranked_by_chance(listed, forecasts, target, reasons)
        examined = examined_problems(situation)
        bugs = find_bugs(situation, examined["problem"].to_list(), forecasts)
        audit = insights.audit(situation.course, examined["problem"])
        new_tests = searching.result() if searching else NewTests()
        simulations = of_untried_problems(
            situation.course, mistakes_to_simulate, bugs, new_tests.findings
        )
    backtested = checking.result()
    has_tests = means.drop_nulls(["test", "probability"]).height > 0
    own_miss = _own_miss(situation, means, level)
    advice = what_to_rely_on(warning, backtested, target, own_miss, has_tests)
    further_notes = [*graded.notes, *(warning.notes if warning else ())]
    carded = [row for card in bugs.cards for row in card.submissions]

    # Render, which `Report.html` does when asked.
    full = Report(
        heading=Heading(
            title=title,
            cohort=situation.cohort,
            assignment=situation.assignment,
            looking_back=situation.looking_back,
            list_looks_ahead=outlook is not situation,
            ranked_by=rank_by,
            simulated=simulated or str(situation.cohort).startswith("simulated"),
            given_method=source.given.name if source.given else None,
        ),
        shareable=False,
        notes=list(notes_on(situation, further_notes, model, source)),
        students=listed,
        list_summary=_summary(warning) if warning else None,
        advice=advice,
        backtests=backtested,
        problems=examined,
        items=with_test_values(means, situation.course),
        level=level,
        forecasts=forecasts,
        bugs=bugs,
        simulated_mistakes=simulations,
        new_tests=new_tests,
        submissions=students.submissions(situation.course, [*new_tests.of_class["row"], *carded]),
        audit=with_test_values(audit, situation.course),
        unaudited=situation.course.problems.height - audit["problem"].n_unique(),
        mastery=class_mastery(outlook, mastery_model, listed["student"]),
        history=students.histories(outlook, listed["student"]),
    )
    return for_sharing(full) if shareable else full


def _model_source(situation: Situation, model: Model | None, seed: int) -> ModelSource:
    """Looking back, the forecast stands beside what happened, which a model may have learned."""
    source = ModelSource.choose(model, seed)
    if not (model and situation.looking_back):
        return source
    knows_them = model.students_in_fit(situation.course.of_students(situation.students))
    return source.without_given() if knows_them else source


def _own_miss(situation: Situation, means: pl.DataFrame, level: Level | None) -> int | None:
    """By how many points in 100 the report's own pass rate missed; known only looking back."""
    overall = overall_means(means, level, situation.looking_back)
    forecast, observed = overall["probability"], overall["observed"]
    if not situation.looking_back or forecast is None or observed is None:
        return None
    return points_apart(forecast, observed)


def _summary(warning: EarlyWarning) -> ListSummary:
    changes = warning.changes
    return ListSummary(
        question=warning.question,
        by_count=warning.ranked_by == "count",
        record=warning.judged,
        changes=changes.summary if changes and changes.outcome else [],
        findings=list(warning.advice),
        exam=warning.exam.summary if warning.exam else None,
    )
