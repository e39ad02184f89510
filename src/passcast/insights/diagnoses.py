"""What is wrong with each failing program: the bugs of its repair, or else its symptom."""

from collections import Counter
from typing import Any

import polars as pl

from passcast import repairs
from passcast.course import Course
from passcast.course.schema import TEST_VALUES
from passcast.errors import UserError
from passcast.grading import sandbox_problem
from passcast.insights.past_work import with_failures
from passcast.insights.symptoms import with_symptoms
from passcast.progress import log
from passcast.repairs.pipeline import SCHEMA
from passcast.syntax import with_languages

MOST_WORK = 1600
"""What a report or a set of sheets may spend on repairs, counted in Python or Java programs.
It takes about a minute on two cores."""
WORK_BY_LANGUAGE = {"c": 4, "cpp": 16}
"""Their candidates take so many times as long, as each needs a compiler and a process."""

COLUMNS: dict[str, Any] = {
    # The program
    **dict.fromkeys(["student", "problem", "submission", "code", "language", "verdict"], pl.String),
    "row": pl.Int64,
    "data_files": pl.String,
    "failed": pl.List(pl.String),
    "repaired": pl.String,
    "size": pl.Int64,
    "bugs": pl.Int64,
    # One of its bugs; see `repairs.Bug`. The category may also be `symptom`.
    **dict.fromkeys(["key", "heading", "kind", "category", "before", "after"], pl.String),
    "test": pl.String,
    "lines": pl.List(pl.Int64),
    # Its problem: how many students' programs were looked at, and how many of those fail.
    "programs": pl.Int64,
    "failing": pl.Int64,
}


def diagnose(course: Course, problems: list[str]) -> pl.DataFrame:
    """One row of `COLUMNS` for each bug of each student on these problems.

    The bugs are those in the student's first program on record. On a problem whose programs cannot
    be repaired here, each student's latest failing submission gives its symptom instead.
    """
    attempts = course.attempts.filter(pl.col("problem").is_in(problems))
    found = bugs_in(course, first_programs(attempts))
    others = attempts.join(found, on="problem", how="anti", maintain_order="left")
    return pl.concat([found, _symptoms(course, others)])


def affordable(course: Course, needed: list[str], others: list[str]) -> list[str]:
    """The needed problems, and the others from the last back while `MOST_WORK` allows.

    A problem whose programs cannot be run here costs nothing.
    """
    attempts = course.attempts.filter(pl.col("problem").is_in(runnable_problems(course)))
    failing = with_languages(first_programs(attempts).filter(~pl.col("passed")), course)
    each = pl.col("language").replace_strict(WORK_BY_LANGUAGE, default=1, return_dtype=pl.Int64)
    work: Counter[str] = Counter(dict(failing.group_by("problem").agg(each.sum()).rows()))
    chosen, total = list(needed), sum(work[problem] for problem in needed)
    for problem in reversed(others):
        if problem not in needed:
            total += work[problem]
            if total <= MOST_WORK or not work[problem] or not chosen:
                chosen.append(problem)
    return chosen


def first_programs(attempts: pl.DataFrame) -> pl.DataFrame:
    """Some exports keep only the latest code, so this need not be the first submission."""
    return attempts.drop_nulls("code").filter(pl.struct("student", "problem").is_first_distinct())


def bugs_in(course: Course, programs: pl.DataFrame) -> pl.DataFrame:
    """Rows of `COLUMNS`, from one row of `Course.attempts` for each student and problem."""
    failing = with_failures(course, _with_counts(programs).filter(~pl.col("passed")))
    found = repairs_of(course, failing, repairs.QUICK_BUDGET)
    return _conformed(
        failing.with_columns(found["size"], repaired=found["code"], bug=found["bugs"])
        .with_columns(bugs=pl.col("bug").list.len())
        .filter(pl.col("bugs") > 0)
        .explode("bug")
        .unnest("bug")
    )


def repairs_of(course: Course, programs: pl.DataFrame, budget: int | None = None) -> pl.DataFrame:
    """`repairs.repair_programs`, with nothing found for those that cannot be run here."""
    found = pl.DataFrame(schema=SCHEMA).clear(programs.height)
    can_run = programs["code"].is_not_null() & programs["problem"].is_in(runnable_problems(course))
    if not can_run.any():
        return found
    repairs.read_mistakes(course.mistakes_file)  # a fault in it is the teacher's to mend
    try:
        repaired = repairs.repair_programs(course, programs.filter(can_run), budget=budget)
    except UserError as error:
        log.warning("Going on without repairs. %s", error)
        return found
    return repaired.select(pl.all().gather(can_run.cum_sum().set(~can_run, None) - 1))


def runnable_problems(course: Course) -> list[str]:
    """The problems whose tests are more than names, if there is a sandbox."""
    stated = pl.any_horizontal(pl.col(TEST_VALUES).is_not_null())
    with_files = course.problems.drop_nulls("test_files")
    problems = [*course.tests.filter(stated)["problem"].unique(), *with_files["problem"]]
    return problems if problems and not sandbox_problem() else []


def _symptoms(course: Course, attempts: pl.DataFrame) -> pl.DataFrame:
    latest_failing = attempts.sort(~pl.col("passed"), maintain_order=True).unique(
        ["student", "problem"], keep="last", maintain_order=True
    )
    failing = _with_counts(latest_failing).filter(~pl.col("passed"))
    if failing.is_empty() or course.results.is_empty():
        return pl.DataFrame(schema=COLUMNS)
    return _conformed(with_symptoms(course, with_failures(course, failing)))


def _with_counts(programs: pl.DataFrame) -> pl.DataFrame:
    return programs.with_columns(
        programs=pl.len().over("problem"), failing=(~pl.col("passed")).sum().over("problem")
    )


def _conformed(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(
        (pl.col(name) if name in rows else pl.lit(None)).cast(kind).alias(name)
        for name, kind in COLUMNS.items()
    )
