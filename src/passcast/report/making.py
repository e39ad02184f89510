"""The whole job: grade, fit, forecast, backtest and gather the insights."""

from collections.abc import Iterable, Iterator
from functools import partial

import polars as pl

from passcast import insights
from passcast.course import Course
from passcast.errors import UserError
from passcast.grading import grade_missing, sandbox_problem
from passcast.insights import knowledge
from passcast.insights.reasons import counted
from passcast.methods import Model, fit
from passcast.methods.queries import upcoming
from passcast.methods.registry import BUILT_IN
from passcast.progress import log
from passcast.report import chances, people
from passcast.report.backtest import backtests, takers
from passcast.report.chances import KEY, Fitters
from passcast.report.contents import Heading, Report
from passcast.report.faults import bug_cards, examined_problems
from passcast.report.sharing import for_sharing
from passcast.report.situation import ACTIVE, Situation, situation_of
from passcast.terms import Target

DEFAULT = "auto"
MOST_CELLS = 3_000_000


def report(
    course: Course,
    model: Model | None = None,
    *,
    assignment: str | None = None,
    problems: Iterable[str] | None = None,
    cohort: str | None = None,
    shareable: bool = False,
    simulated: bool = False,
    title: str | None = None,
    seed: int = 0,
) -> Report:
    """A class's forecast for its next assignment, or for the named assignment or problems.

    `model` gives the chance that it was fitted for, and ranks the list; `auto` gives the other.
    `shareable` leaves out identities, code and hidden tests.
    """
    situation_of(course, assignment, problems := problems and list(problems), cohort)  # fail early
    course = grade_missing(course)
    if course.steps.is_empty():
        raise UserError("The course has no submission with a verdict, a score or results.")
    situation = situation_of(course, assignment, problems, cohort)
    ranked_by = model.target if model else "first"
    grid = _grid(situation)

    models = _models(situation, model, seed)
    forecasts = _forecasts(situation, grid, models, code=not shareable)
    how, backtested = _backtest_fitters(course, model, seed)
    counts = situation.looking_back and models and (model is None or not backtested)
    trust = backtests(situation, how, ranked_by, seed, forecasts if counts else None)

    log.info("Gathering mastery, bugs and the test audit")
    students = people.ranked_students(situation, forecasts, ranked_by)
    concepts, mastery = _knowledge(situation, models.get(ranked_by), students["student"])
    examined = examined_problems(situation)
    full = Report(
        heading=Heading(
            title=title,
            cohort=situation.cohort,
            assignment=situation.assignment,
            looking_back=situation.looking_back,
            ranked_by=ranked_by,
            simulated=simulated or str(situation.cohort).startswith("simulated"),
            method=model.name if model else DEFAULT,
            backtested=backtested,
            notes=tuple(_notes(situation, model)),
        ),
        shareable=False,
        students=students,
        problems=_problems(situation, examined),
        items=_items(course, forecasts),
        forecasts=forecasts.drop("seen"),
        backtests=trust,
        bugs=bug_cards(situation, examined, forecasts),
        audit=insights.audit(course, examined).join(
            course.tests.select("problem", "test", "input", "hidden"),
            on=["problem", "test"],
            maintain_order="left",
        ),
        concepts=concepts,
        prerequisites=knowledge.prerequisites(course),
        mastery=mastery,
        history=people.histories(course, students["student"]),
    )
    return for_sharing(full) if shareable else full


def _grid(situation: Situation) -> pl.DataFrame:
    """Every cell of the heatmap."""
    grid = upcoming(situation.before, situation.students, situation.problems)
    if grid.height > MOST_CELLS:
        raise UserError(
            f"A report holds up to {MOST_CELLS:,} forecasts, and this one needs {grid.height:,}. "
            "Choose fewer with --problem or --cohort."
        )
    return grid


def _models(situation: Situation, given: Model | None, seed: int) -> dict[Target, Model]:
    """A model for each target, or none if nothing came before the problems."""
    before = situation.before
    if before.steps.is_empty():
        return {}
    log.info("Fitting to %s", counted(before.attempts.height, "submission"))
    how = chances.fitters(DEFAULT, seed)
    if before.steps.filter(pl.col("problem").is_in(situation.problems))["code"].count():
        how["first"] = partial(
            fit, method=DEFAULT, code=True, seed=seed
        )
    if given:
        how[given.target] = lambda _: given
    return chances.fit_both(how, before)


def _forecasts(
    situation: Situation, grid: pl.DataFrame, models: dict[Target, Model], code: bool
) -> pl.DataFrame:
    """The grid, with a forecast wherever the student had not begun, and what has happened."""
    made = pl.DataFrame(
        schema={**grid.schema, "probability": pl.Float64, "solving": pl.Float64, "code": pl.String}
    )
    if models:
        queries = chances.untried(situation.before, situation.students, situation.problems)
        code = code and models["first"].holds_code
        made = pl.concat(
            [made, chances.forecast_both(models, situation.before, queries, code)], how="diagonal"
        )
    for table in (made.drop("seen"), chances.happened(situation.course, situation.problems)):
        grid = grid.join(table, on=KEY, how="left", nulls_equal=True, maintain_order="left")
    return grid.drop("solved")


def _backtest_fitters(course: Course, given: Model | None, seed: int) -> tuple[Fitters, str]:
    """What the backtest measures, and the method's name if that is not the given model itself.

    A model that has seen these students cannot be tested on them, so its method is refitted.
    One that needs an extra may take hours to fit, so the default stands in for it.
    """
    how = chances.fitters(DEFAULT, seed)
    if given and not given.students_in_fit(course):
        return how | {given.target: lambda _: given}, ""
    if given and BUILT_IN.get(given.name, ("", None))[1] is None:
        settings = given.method.config.model_dump() | {"code": False}
        refit = partial(fit, method=given.name, target=given.target, settings=settings)
        return how | {given.target: refit}, given.name
    return how, DEFAULT


def _knowledge(
    situation: Situation, model: Model | None, students: pl.Series
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The class's concepts, and each student's mastery over time."""
    before, nothing = situation.before, pl.DataFrame(schema=knowledge.SCHEMA)
    if model is None:
        return insights.reteach(before, nothing), nothing
    levels = insights.mastery(model, before, students, sample=people.SAMPLE)
    concepts = insights.reteach(before, levels, situation.problems)
    return concepts, people.mastery_over_time(model, before, students, concepts["concept"])


def _problems(situation: Situation, examined: list[str]) -> pl.DataFrame:
    course, counts = situation.course, takers(situation.before, examined)
    about = course.problems.select("problem", "statement", "language")
    return (
        pl.DataFrame({"problem": examined, "takers": counts.values()})
        .join(people.titles(course), on="problem", maintain_order="left")
        .join(about, on="problem", maintain_order="left")
        .with_columns(coming=pl.col("problem").is_in(situation.problems))
    )


def _items(course: Course, forecasts: pl.DataFrame) -> pl.DataFrame:
    """Beside what happened, the mean chance is over the students to whom it happened."""
    key = ["problem", "test"]
    means = forecasts.group_by(key, maintain_order=True).agg(
        *(
            pl.coalesce(chance.filter(pl.col("passed").is_not_null()).mean(), chance.mean())
            for chance in map(pl.col, ("probability", "solving"))
        ),
        observed=pl.col("passed").mean(),
        begun=pl.col("passed").count(),
    )
    tests = course.tests.select(*key, "input", "expected", "hidden")
    return means.join(tests, on=key, how="left", maintain_order="left")


def _notes(situation: Situation, model: Model | None) -> Iterator[str]:
    """What the reader must know about the data behind the report."""
    course = situation.course
    if (
        model
        and situation.looking_back
        and model.students_in_fit(course.of_students(situation.students))
    ):
        yield (
            "The model was fitted on these students, perhaps on this very work, so it may look "
            "better beside what happened than it is. The backtest leaves these forecasts out."
        )
    if unjudged := course.submissions.height - course.attempts.height:
        yield f"Left out for want of an outcome: {counted(unjudged, 'submission')}."
    ungraded = course.submissions.drop_nulls("code").join(
        course.results, on="submission", how="anti"
    )
    if (
        ungraded.join(course.tests.drop_nulls("expected"), on="problem").height
        and sandbox_problem()
    ):
        yield "There was no sandbox to run programs in, so the recorded outcomes are used."
    if not situation.cohort and (gone := course.students.height - len(situation.students)):
        yield f"Not listed, as inactive for {ACTIVE.days} days or more: {counted(gone, 'student')}."
    if situation.cohort and (strays := course.students["cohort"].null_count()):
        yield f"Not listed for want of a cohort: {counted(strays, 'student')}."
