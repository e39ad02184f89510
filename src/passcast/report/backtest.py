"""The report's forecast, made again where the outcome is already known.

A backtest has up to three rounds. Each rewinds some students to before some problems, fits on
what is left, and forecasts. It imitates the report's own position:

- For problems that others have taken (`seen`), it rewinds a third of those others at a time.
- For `new` problems, it rewinds everyone to before a past assignment, so that nobody has tried it.

A given model is scored itself only where it cannot know the answers: it was fitted on none of the
course's students and, if the problems are to count as new, on none of its problems.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

import polars as pl

from passcast.course import Course
from passcast.course.folds import deal
from passcast.level import class_level
from passcast.progress import log
from passcast.report.forecasts import first_outcomes, untried_queries
from passcast.report.models import IS_WHOLE, KEY, Models, ModelSource
from passcast.report.scores import Backtest, Familiarity, score_rounds
from passcast.situation import Situation, latest_problems, positions, problems_of, rewind
from passcast.terms import Target, counted

ROUNDS = 3
FEWEST_TAKERS = 10
"""A problem that fewer students have tried counts as `new`."""
LARGE_COURSE_STEPS = 100_000
"""A course with more steps gets one round, which has rows enough."""
FURTHER_PROBLEMS = 50
"""On a large judge few students share any one problem, so this many more are scored."""
ITEM_MEAN = ModelSource("item-mean", {})


@dataclass(frozen=True)
class Round:
    label: str
    """What was forecast, in words for the page."""
    students: list[str]
    problems: list[str]


def takers(course: Course, problems: list[str]) -> dict[str, int]:
    """How many students have tried each of the problems."""
    steps = course.steps.filter(pl.col("problem").is_in(problems), ~pl.col("revisit"))
    return dict.fromkeys(problems, 0) | dict(steps["problem"].value_counts().rows())


def backtests(
    situation: Situation,
    source: ModelSource,
    models: Models | None,
    forecasts: pl.DataFrame,
    target: Target,
    seed: int,
) -> list[Backtest]:
    """One for each kind of problem in the report.

    Looking back, the report's own `forecasts`, by its `models`, are the first round. `target` is
    the chance by which each backtest is summed up.
    """
    before = situation.before
    problems_by_kind: dict[Familiarity, list[str]] = {}
    for problem, count in takers(before, situation.problems).items():
        problems_by_kind.setdefault("seen" if count >= FEWEST_TAKERS else "new", []).append(problem)

    found = []
    for kind, problems in problems_by_kind.items():
        fair_source = _without_known_answers(source, situation.course, kind)
        rounds = _among_takers(before, problems, seed) if kind == "seen" else _on_the_past(before)
        own = []
        if situation.looking_back and fair_source is source and models:
            own = [_own_round(situation, models, forecasts, problems)]
        others = (_forecast_round(each, before, situation.gap, fair_source) for each in rounds)
        useful = (rows for rows in chain(own, others) if rows.height)  # each costs a fit when drawn
        scored = list(islice(useful, 1 if before.steps.height > LARGE_COURSE_STEPS else ROUNDS))
        refitted = None if fair_source.given else fair_source.method
        found.append(score_rounds(kind, len(problems), refitted, scored, target, before.students))
    return found


def _without_known_answers(source: ModelSource, course: Course, kind: Familiarity) -> ModelSource:
    """The same source, less a given model whose fit may have held what the backtest asks."""
    if not (model := source.given):
        return source
    knows_problems = kind == "new" and model.problems_in_fit(course.problems["problem"])
    knows_answers = knows_problems or model.students_in_fit(course)
    return source.without_given() if knows_answers else source


def _among_takers(course: Course, problems: list[str], seed: int) -> Iterator[Round]:
    """Each round treats another part of those who tried the problems as yet to begin."""
    for students in deal(_who_tried(course, problems), ROUNDS, seed):
        yield Round("Those who have tried them", students, problems)


def _on_the_past(course: Course) -> Iterator[Round]:
    """The latest assignments first. Without any, the latest problems stand in for one."""
    everyone = course.steps["student"].unique().sort().to_list()
    fewest_takers = min(FEWEST_TAKERS, len(everyone))
    for name in reversed(course.assignments):
        problems = problems_of(course, [name])
        if len(_who_tried(course, problems)) >= fewest_takers:
            yield Round(name, everyone, problems)
    if not course.assignments:
        yield Round("The latest problems", everyone, latest_problems(course, fewest_takers))


def _who_tried(course: Course, problems: list[str]) -> pl.Series:
    return course.steps.filter(pl.col("problem").is_in(problems))["student"].unique()


def _forecast_round(asked: Round, course: Course, gap: int, source: ModelSource) -> pl.DataFrame:
    """The round's forecasts beside their outcomes; empty if rewinding leaves nothing to fit to.

    If the report's problems lie `gap` whole assignments ahead of the class, the round's students
    are rewound by as many more, so that it forecasts just as far ahead.
    """
    problems, label = asked.problems, asked.label
    first = min(positions(course, problems), default=0)
    skipped = problems_of(course, course.assignments[max(first - gap, 0) : first])
    past = rewind(course, asked.students, skipped + problems)
    log.info("Backtest: %s (%s)", label, counted(len(asked.students), "student"))
    models = source.models(past)
    if not models:
        return pl.DataFrame()
    is_large_judge = course.steps.height > LARGE_COURSE_STEPS and not course.assignments
    if is_large_judge and len(_who_tried(past, problems)):
        further = _taken_later(course, past, problems)
        problems = problems + further
        label += f", on these and {len(further)} further problems that they went on to"
    outcomes = first_outcomes(course, problems)
    queries = untried_queries(past, asked.students, problems).join(
        outcomes, on=KEY, nulls_equal=True, maintain_order="left"
    )
    theirs = past.of_students(asked.students) if is_large_judge else past  # far less to read
    rows = _with_level(models.forecast(theirs, queries), models, theirs, asked.students)
    return _with_item_mean(rows, past, label)


def _taken_later(course: Course, past: Course, problems: list[str]) -> list[str]:
    """The other problems that the rewound students most often went on to."""
    later = course.steps.join(past.steps, on=["student", "problem"], how="anti")["problem"]
    common = later.filter(~later.is_in(problems)).value_counts().sort("count", "problem")
    return common["problem"].tail(FURTHER_PROBLEMS).to_list()


def _own_round(
    situation: Situation, models: Models, forecasts: pl.DataFrame, problems: list[str]
) -> pl.DataFrame:
    """The report's own forecasts beside their outcomes, which are known when it looks back."""
    rows = (
        untried_queries(situation.before, situation.students, problems)
        .join(
            first_outcomes(situation.course, problems),
            on=KEY,
            nulls_equal=True,
            maintain_order="left",
        )
        .join(forecasts.drop("passed", "code"), on=KEY, nulls_equal=True, maintain_order="left")
        .drop_nulls("probability")
    )
    rows = _with_level(rows, models, situation.before, situation.students)
    return _with_item_mean(rows, situation.before, situation.assignment or "These problems")


def _with_level(
    rows: pl.DataFrame, models: Models, past: Course, students: list[str]
) -> pl.DataFrame:
    """Adds each problem's `pass_rate`, `low` and `high`, and the range of the whole round."""
    if rows.is_empty():
        return rows
    made = rows.filter(IS_WHOLE).with_columns(turnout=1.0)
    level = class_level(models.first, past, students, made)
    return rows.join(level.problems, on="problem", maintain_order="left").with_columns(
        round_low=level.overall.low, round_high=level.overall.high
    )


def _with_item_mean(rows: pl.DataFrame, past: Course, label: str) -> pl.DataFrame:
    """Adds the round's label, and what the item mean forecasts from the same past."""
    baseline = ITEM_MEAN.models(past)
    if not baseline:
        return pl.DataFrame()
    means = baseline.forecast(past, rows.select(*KEY, "seen"))
    return rows.with_columns(
        label=pl.lit(label),
        baseline_probability=means["probability"],
        baseline_solving=means["solving"],
    )
