"""Repairing a course's failing submissions."""

import gc
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import polars as pl

from passcast.course import Course
from passcast.course.ids import known
from passcast.errors import UserError
from passcast.grading import sandbox_problem, with_outcomes
from passcast.grading.cache import digest, open_cache
from passcast.grading.grades import with_ids
from passcast.progress import log, track
from passcast.repairs.mistakes import read_mistakes
from passcast.repairs.repairer import BUDGET, Repairer, Request
from passcast.repairs.results import Repair
from passcast.syntax import with_languages
from passcast.workers import cores, spread

Which = Literal["all", "first", "latest"]

JOB_SIZE = 200
"""How many programs are searched side by side. A job's repairs are stored when it ends."""
MOST_THREADS = 4
"""The searches share one interpreter, so more threads than this only wait for each other."""
OBJECTS_BETWEEN_COLLECTIONS = 200_000

_BUG = pl.Struct(
    {
        **dict.fromkeys(["key", "heading", "kind", "category"], pl.String),
        "line": pl.Int64,
        "lines": pl.List(pl.Int64),
        **dict.fromkeys(["before", "after", "wrong", "right", "test"], pl.String),
        "rewrites": pl.Boolean,
    }
)
SCHEMA = pl.Schema(
    {
        "code": pl.String(),
        "bug": pl.String(),
        "line": pl.Int64(),
        "size": pl.Int64(),
        "agrees": pl.Boolean(),
        "bugs": pl.List(_BUG),
    }
)


def repair(
    course: Course,
    problems: Iterable[str] | None = None,
    *,
    which: Which = "all",
    submissions: Iterable[str] | None = None,
    others_only: bool = False,
    budget: int | None = None,
    mistakes: Path | str | None = None,
    cluster: str | None = None,
) -> pl.DataFrame:
    """The smallest change found that makes each failing submission pass, and its bugs.

    `which` keeps each student's first submission to a problem, or their latest, where that one
    fails. `submissions` keeps those with these ids. With `others_only`, nothing of the student's
    own other work is used. `budget` is how many candidates are tried for one program, and
    `mistakes` is a file to read in place of the course's `mistakes.toml`.

    Returns submission, student, problem, code (repaired, or null), bug (the headings), line (the
    first bug's), size, agrees and bugs (a list of structs); see `Repair` and `Bug`.
    """
    chosen = known(course, "problem", problems)
    if obstacle := sandbox_problem():
        raise UserError(obstacle)
    course = with_outcomes(with_ids(course).where(pl.col("problem").is_in(chosen)))
    failing = _failing(course, which, submissions)
    if others_only:
        failing = failing.rename({"authors": "without"})
    found = repair_programs(course, failing, budget=budget, mistakes=mistakes, cluster=cluster)
    return failing.select("submission", "student", "problem").hstack(found)


def repair_programs(
    course: Course,
    programs: pl.DataFrame,
    *,
    budget: int | None = None,
    mistakes: Path | str | None = None,
    cluster: str | None = None,
) -> pl.DataFrame:
    """The columns of `repair` from `code` on, for rows of problem, code, language and data_files.

    The programs need not be the course's. A column `without` lists for each one the students whose
    work must not be used.
    """
    budget = BUDGET if budget is None else budget
    if budget < 1:
        raise UserError("The budget must be at least 1 candidate.")
    entries = read_mistakes(mistakes or course.mistakes_file)
    if "without" not in programs:
        programs = programs.with_columns(without=pl.lit([], pl.List(pl.String)))
    failing = with_languages(programs, course).with_row_index("number")
    keys: list[str | None] = [None] * failing.height
    waiting: dict[Repairer, dict[str, Request]] = {}
    for (problem, language), rows in failing.group_by("problem", "language", maintain_order=True):
        try:
            if language is None:
                raise UserError(f"Problem '{problem}' has programs in a language that is not run.")
            repairer = Repairer(course, problem, language, budget=budget, mistakes=entries)
        except UserError as error:
            log.warning("Not repaired: %s", error)
            continue
        waiting[repairer] = {}
        for number, code, without, data in rows["number", "code", "without", "data_files"].rows():
            request = Request(code, frozenset(without), data)
            keys[number] = key = digest(repairer.key, code, sorted(request.without), data)
            waiting[repairer][key] = request
    found = _repairs(waiting, cluster)
    return pl.DataFrame([_row(found[key] if key else Repair(None)) for key in keys], SCHEMA)


def _failing(course: Course, which: Which, submissions: Iterable[str] | None) -> pl.DataFrame:
    """The chosen attempts, with their `authors`: the student, and any others of the team."""
    pair = pl.struct("student", "problem")
    filters = {
        "all": pl.lit(True),
        "first": pair.is_first_distinct(),
        "latest": pair.is_last_distinct(),
    }
    if which not in filters:
        raise UserError(f"which must be all, first or latest, not '{which}'.")
    team = pl.col("student").implode().over(pl.coalesce("team", "student"), "problem")
    rows = course.attempts.with_columns(authors=team.list.unique()).filter(filters[which])
    if submissions is not None:
        rows = rows.filter(pl.col("submission").is_in(list(submissions)))
    return rows.filter(~pl.col("passed"), pl.col("code").is_not_null()).sort("row")


def _repairs(waiting: dict[Repairer, dict[str, Request]], cluster: str | None) -> dict[str, Repair]:
    with open_cache() as cache, _seldom_collecting():
        stored = cache.get(key for requests in waiting.values() for key in requests)
        jobs = []
        for repairer, requests in waiting.items():
            missing = [pair for pair in requests.items() if pair[0] not in stored]
            starts = range(0, len(missing), JOB_SIZE)
            jobs += [(repairer, missing[start : start + JOB_SIZE]) for start in starts]
        if jobs:
            jobs.sort(key=lambda job: -len(job[1]))  # so that no long job runs alone at the end
            threads = min(cores(), MOST_THREADS)
            finished = spread(_run_job, jobs, threads=threads, cluster=cluster, ordered=False)
            for fresh in track(finished, "Repairing batches", len(jobs)):
                cache.put(fresh)
                stored |= fresh
    return {key: Repair.from_json(text) for key, text in stored.items()}


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Searches hold many small objects, and looking for cycles in them took a sixth of the time."""
    usual = gc.get_threshold()
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _run_job(job: tuple[Repairer, Sequence[tuple[str, Request]]]) -> dict[str, str]:
    repairer, pairs = job
    repairs = repairer.repair_all([request for _, request in pairs])
    return {key: found.to_json() for (key, _), found in zip(pairs, repairs, strict=True)}


def _row(found: Repair) -> dict[str, object]:
    bugs = [
        {**vars(bug), "line": bug.line, "lines": list(bug.lines)}
        | dict(zip(("wrong", "right"), bug.change or (None, None), strict=True))
        for bug in found.bugs
    ]
    return {
        "code": found.code,
        "bug": "; ".join(bug.heading for bug in found.bugs) or None,
        "line": found.bugs[0].line if found.bugs else None,
        "size": None if found.code is None else found.size,
        "agrees": None if found.code is None else found.agrees,
        "bugs": [{name: bug[name] for name in _BUG.to_schema()} for bug in bugs],
    }
