"""Case studies in the manner of TIKTOC's Tables 5 to 7, for any model that forecasts code."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl

from passcast.course import Course
from passcast.course.ids import known
from passcast.errors import UserError
from passcast.grading import with_outcomes
from passcast.methods import Model
from passcast.pages import PageKind, templates_of
from passcast.syntax import strip_comments, with_languages

PAGE = PageKind("a page of case studies", "Case studies of .*")
STEP = ["student", "step"]
RUN = 4
"""Consecutive steps in the heatmap."""

_PASSED, _SOME_PASSED = pl.col("share") == 1, pl.col("share").is_between(0, 1, closed="none")
# title: (the steps that qualify, the order in which the first is taken)
CASES = {
    "A pass, at its best": (_PASSED, -pl.col("gain")),
    "Some tests fail, at its best": (_SOME_PASSED, -pl.col("gain")),
    "The worst miss": (pl.lit(True), pl.col("gain")),
}


def draw_cases(
    model: Model,
    course: Course,
    students: Iterable[str] | None = None,
    beside: Sequence[Model] = (),
) -> str:
    """A page of real and forecast programs and tests, with no student's id or comments on it.

    Cases are chosen by `gain`: how much lower the model's squared error is on a step's tests than
    that of their pass rates in the course. The models `beside` it forecast the same cases.
    """
    if not model.holds_code or model.target != "first":
        raise UserError("Case studies need a model of first submissions, fitted with --code.")
    course = with_outcomes(course)
    rates = course.step_results.group_by("problem", "test").agg(rate=pl.col("passed").mean())
    course = course if students is None else course.of_students(known(course, "student", students))
    steps = _scored_steps(model, course, rates)
    if steps.is_empty():
        raise UserError("None of these students has a second problem with code and test results.")
    models = [model, *beside]
    chosen = {
        title: steps.filter(qualifies).sort(order, maintain_order=True).head(1)
        for title, (qualifies, order) in CASES.items()
    }
    template = templates_of("passcast.figures").get_template("cases.html")
    return template.render(
        names=[each.name for each in models],
        steps=steps.height,
        in_fit=model.students_in_fit(course),
        cases={
            title: _describe(models, course, step) for title, step in chosen.items() if step.height
        },
        run=[_describe([model], course, step) for step in _most_varied_run(steps).iter_slices(1)],
    )


def _scored_steps(model: Model, course: Course, rates: pl.DataFrame) -> pl.DataFrame:
    """The steps with a history, code and tests, with their `share` of passes and their `gain`."""
    coded = with_languages(course.steps.filter(pl.col("step") > 0).drop_nulls("code"), course)
    tests = course.outcomes("first").drop_nulls("test").join(coded, on=STEP, how="semi")
    passed = pl.col("passed").cast(pl.Float64)
    gain = (pl.col("rate") - passed) ** 2 - (pl.col("probability") - passed) ** 2
    scores = (
        model.forecast(course, tests)
        .join(rates, on=["problem", "test"])
        .group_by(STEP)
        .agg(share=passed.mean(), gain=gain.mean())
    )
    return coded.join(scores, on=STEP, maintain_order="left")


def _most_varied_run(steps: pl.DataFrame) -> pl.DataFrame:
    """The run with the most steps that pass some tests and fail others, whatever was forecast."""
    mixed = _SOME_PASSED.cast(pl.Int64).rolling_sum(RUN, min_samples=1).over("student")
    ranked = steps.with_columns(mixed=mixed).sort("mixed", "step", maintain_order=True)
    last = ranked.row(-1, named=True)
    return steps.filter(pl.col("step") <= last["step"], student=last["student"]).tail(RUN)


def _describe(models: list[Model], course: Course, step: pl.DataFrame) -> dict[str, Any]:
    """A step's problem, its real and forecast programs, and each model's chance for its tests."""
    real = step.row(0, named=True)
    course = course.of_students([real["student"]])
    rows = course.outcomes("first").filter(step=real["step"])
    forecasts = [model.forecast(course, rows, code=model.holds_code) for model in models]
    programs = [("Submitted", real["code"])] + [
        (f"Forecast by {model.name}", forecast["code"].drop_nulls().item())
        for model, forecast in zip(models, forecasts, strict=True)
        if model.holds_code
    ]
    chances = pl.concat_list(forecast["probability"] for forecast in forecasts)
    tests = rows.with_columns(chances=chances).join(
        course.tests, on=["problem", "test"], maintain_order="left"
    )
    return {
        "problem": course.problems.row(
            by_predicate=pl.col("problem") == real["problem"], named=True
        ),
        "programs": [(label, strip_comments(code, real["language"])) for label, code in programs],
        "tests": tests.to_dicts(),
    }
