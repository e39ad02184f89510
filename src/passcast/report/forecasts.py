"""The report's own forecast: every student of the class, on every test of the problems."""

import polars as pl

from passcast.course import Course
from passcast.errors import UserError
from passcast.level import RATES, Level, class_level, with_turnout
from passcast.methods.interface import PROGRAMS
from passcast.methods.programs.sources import has_programs_to_shelve
from passcast.methods.queries import every_pair, upcoming
from passcast.report.models import IS_WHOLE, KEY, Models, ModelSource
from passcast.situation import Situation

MOST_CELLS = 3_000_000
MOST_PROGRAMS = 2000
"""Beyond this many, programs are forecast only where a failure is likeliest."""
NEW_PROBLEM = ""
"""An id that no course has."""
FORECAST_COLUMNS = pl.Schema({"probability": pl.Float64(), "solving": pl.Float64(), **PROGRAMS})
CHANCES = ("probability", "solving")


def forecast_class(
    situation: Situation, source: ModelSource, with_code: bool
) -> tuple[Models | None, pl.DataFrame]:
    """The models, and a table of student, problem, test, probability, solving and `PROGRAMS`.

    `probability` is the chance of passing first time, and `solving` that of solving before moving
    on. A row has them if the student had not begun the problem, and `passed` and `solved` once they
    have.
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
    earlier = situation.before.where(pl.col("problem").is_in(situation.problems))
    if not has_programs_to_shelve(earlier):
        return []
    with_examples = set(earlier.steps.drop_nulls("code")["problem"])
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


def level_of_forecasts(
    situation: Situation, models: Models | None, forecasts: pl.DataFrame
) -> Level | None:
    """The level of the first submissions to come; looking back, of those that were made."""
    before, students = situation.before, situation.students
    chances = forecasts.filter(IS_WHOLE).drop_nulls("probability")
    if models is None or chances.is_empty():
        return None
    start, stop = before.spans(chances["student"])
    chances = chances.with_columns(seen=stop - start)
    if not situation.looking_back:
        return class_level(models.first, before, students, with_turnout(chances, before, students))
    made = chances.drop_nulls("passed").with_columns(turnout=1.0)
    return class_level(models.first, before, students, made) if made.height else None


def class_means(situation: Situation, forecasts: pl.DataFrame, level: Level | None) -> pl.DataFrame:
    """The class's `probability` and `solving` on each problem and test.

    On a whole problem, `probability` is the level's pass rate, and `low` and `high` are its range.
    The other figures are means of the students' chances, whose failures are scaled to agree.
    Once some have `begun`, `observed` is their pass rate, and `solved` the share who solved it
    before they moved on or, while the work is under way, so far. The others are `left`.
    """
    begun = pl.col("passed").is_not_null()
    chances = map(pl.col, CHANCES)
    if not situation.looking_back:
        work = situation.course.steps.filter(pl.col("problem").is_in(situation.problems))
        so_far = work.group_by("student", "problem").agg(pl.col("solved").any())
        forecasts = forecasts.update(so_far, on=["student", "problem"])
    means = forecasts.group_by("problem", "test", maintain_order=True).agg(
        *(pl.coalesce(chance.filter(begun).mean(), chance.mean()) for chance in chances),
        observed=pl.col("passed").mean(),
        solved=pl.col("solved").mean(),
        begun=begun.sum(),
        left=(~begun).sum(),
    )
    rates = level.problems if level else pl.DataFrame(schema=RATES)
    mean_failure = 1 - pl.col("probability").filter(IS_WHOLE).first().over("problem")
    scale = ((1 - pl.col("pass_rate")) / mean_failure.clip(1e-9)).fill_null(1)
    return (
        means.join(rates, on="problem", how="left", maintain_order="left")
        .with_columns(
            *((1 - (1 - pl.col(name)) * scale).clip(0).alias(name) for name in CHANCES),
            pl.when(IS_WHOLE).then(pl.col("low", "high")),
        )
        .drop("pass_rate")
    )


def overall_means(
    means: pl.DataFrame, level: Level | None, looking_back: bool
) -> dict[str, float | None]:
    """The rates of `class_means` over all first submissions, with the range of the pass rate."""
    wholes = means.filter(IS_WHOLE)

    def mean(name: str, weight: pl.Expr) -> pl.Expr:
        column = pl.col(name)
        return ((column * weight).sum() / (column.is_not_null() * weight).sum()).fill_nan(None)

    begun = pl.col("begun")
    overall = wholes.select(
        mean("solving", begun if looking_back else pl.col("left")),
        mean("observed", begun),
        mean("solved", begun),
    ).row(0, named=True)
    probability, low, high = level.overall if level else (None, None, None)
    return overall | {"probability": probability, "low": low, "high": high}
