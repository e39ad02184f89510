"""The report's own forecast: every student of the class, on every test of the problems."""

import polars as pl

from passcast.course import Course
from passcast.errors import UserError
from passcast.methods.interface import PROGRAMS
from passcast.methods.queries import every_pair, upcoming
from passcast.report.models import IS_WHOLE, KEY, Models, ModelSource
from passcast.situation import Situation

MOST_CELLS = 3_000_000
MOST_PROGRAMS = 2000
"""Beyond this many, programs are forecast only where a failure is likeliest."""
NEW_PROBLEM = ""
"""An id that no course has."""
FORECAST_COLUMNS = pl.Schema({"probability": pl.Float64(), "solving": pl.Float64(), **PROGRAMS})


def forecast_class(
    situation: Situation, source: ModelSource, with_code: bool
) -> tuple[Models | None, pl.DataFrame]:
    """The models, and a table of student, problem, test, probability, solving and `PROGRAMS`.

    `probability` is the chance of passing first time, and `solving` that of solving at all. A row
    has them if the student had not begun the problem, and `passed` and `solved` once they have.
    """
    before = situation.before
    cells = upcoming(before, situation.students, situation.problems).drop("seen")
    if cells.height > MOST_CELLS:
        raise UserError(
            f"A report holds up to {MOST_CELLS:,} forecasts, and this one needs {cells.height:,}. "
            "Choose fewer with --problem or --cohort."
        )
    coded = _problems_with_code(situation, source) if with_code else []
    models = source.models(before, code=bool(coded))

    parts = [first_outcomes(situation.course, situation.problems)]
    if models:
        chances = models.forecast(
            before, untried_queries(before, situation.students, situation.problems)
        )
        parts.append(chances.drop("seen"))
        if models.first.holds_code:
            wanted = chances.filter(IS_WHOLE, pl.col("problem").is_in(coded))
            riskiest = wanted.sort("probability", *KEY).head(MOST_PROGRAMS)
            written = models.first.forecast(before, riskiest, code=True)
            parts.append(written.select(*KEY, *PROGRAMS))
    for part in parts:
        cells = cells.join(part, on=KEY, how="left", nulls_equal=True, maintain_order="left")
    return models, pl.concat([cells, pl.DataFrame(schema=FORECAST_COLUMNS)], how="diagonal")


def forecast_new_problem(situation: Situation, models: Models) -> pl.DataFrame:
    """student, `first` and `solved`: the chances on a problem of which nothing is known."""
    students = pl.Series(situation.students)
    start, stop = situation.before.spans(students)
    queries = every_pair(students, stop - start, pl.Series([NEW_PROBLEM]))
    chances = models.forecast(situation.before, queries)
    return chances.select("student", first="probability", solved="solving")


def _problems_with_code(situation: Situation, source: ModelSource) -> list[str]:
    """Those to forecast code for. A fit here needs earlier programs for the same problem."""
    if source.given:
        return situation.problems
    with_examples = set(situation.before.steps.drop_nulls("code")["problem"])
    return [problem for problem in situation.problems if problem in with_examples]


def untried_queries(course: Course, students: list[str], problems: list[str]) -> pl.DataFrame:
    """Queries from all that the course knows, for the problems that each student has left."""
    return upcoming(course, students, problems).join(
        course.steps, on=["student", "problem"], how="anti", maintain_order="left"
    )


def first_outcomes(course: Course, problems: list[str]) -> pl.DataFrame:
    """student, problem, test and passed, and whether that first step ended `solved`."""
    outcomes = course.outcomes("first").filter(pl.col("problem").is_in(problems))
    solved = course.steps.select("student", "step", "solved")
    return outcomes.join(solved, on=["student", "step"]).select(*KEY, "passed", "solved")


def class_means(forecasts: pl.DataFrame) -> pl.DataFrame:
    """The class's mean `probability` and `solving` on each problem and test.

    Once some have `begun`, `observed` is their pass rate, and `solved` the share who solved it.
    Looking back, the chances are theirs too.
    """
    begun = pl.col("passed").is_not_null()
    chances = (pl.col(column) for column in ("probability", "solving"))
    return forecasts.group_by("problem", "test", maintain_order=True).agg(
        *(pl.coalesce(chance.filter(begun).mean(), chance.mean()) for chance in chances),
        observed=pl.col("passed").mean(),
        solved=pl.col("solved").mean(),
        begun=begun.sum(),
    )


def overall_means(means: pl.DataFrame, looking_back: bool) -> dict[str, float | None]:
    """The four rates of `class_means`, over all problems or all first submissions."""
    weight = pl.col("begun") if looking_back else pl.lit(1)
    weighted = (
        ((column * weight).sum() / (column.is_not_null() * weight).sum()).fill_nan(None)
        for column in map(pl.col, ("probability", "solving", "observed", "solved"))
    )
    return means.filter(IS_WHOLE).select(weighted).row(0, named=True)
