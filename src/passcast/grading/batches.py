"""Grading programs in batches, on every core or on a cluster, and never the same one twice."""

import json
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

from passcast.errors import UserError
from passcast.grading.cache import digest, open_cache, toolchain_digest
from passcast.grading.judge import judge
from passcast.grading.languages import LANGUAGES
from passcast.grading.languages.interface import Task
from passcast.grading.sandbox import sandbox_problem
from passcast.progress import track
from passcast.workers import spread


@dataclass(frozen=True)
class Suite:
    """A problem's runnable tests, for programs in one language."""

    problem: str
    language: str
    task: Task
    expected: tuple[str, ...]

    def within(self, seconds: float) -> "Suite":
        return replace(self, task=replace(self.task, seconds=seconds))


@dataclass(frozen=True)
class Batch:
    suite: Suite
    programs: tuple[str, ...]


def grade_batches(wanted: Sequence[Batch], cluster: str | None) -> list[str]:
    """Each program's outcome (see `run_batch`), from the cache where it is there."""
    languages = sorted({batch.suite.language for batch in wanted})
    toolchains = dict(zip(languages, spread(toolchain, languages, cluster=cluster), strict=True))
    keys: list[str] = []
    distinct: dict[str, tuple[Suite, str]] = {}
    for batch in wanted:
        suite = batch.suite
        tests = digest(toolchains[suite.language], astuple(suite.task), suite.expected)
        for program in batch.programs:
            keys.append(digest(tests, program))
            distinct.setdefault(keys[-1], (suite, program))

    with open_cache() as cache:
        outcomes = cache.get(distinct)
        missing: dict[Suite, list[str]] = defaultdict(list)
        for key, (suite, _) in distinct.items():
            if key not in outcomes:
                missing[suite].append(key)
        parts = [
            (suite, left[start : start + size])
            for suite, left in missing.items()
            for size in [LANGUAGES[suite.language].batch_size]
            for start in range(0, len(left), size)
        ]
        if parts:
            jobs = [Batch(suite, tuple(distinct[key][1] for key in part)) for suite, part in parts]
            finished = spread(run_batch, jobs, threads=_cores(), cluster=cluster)
            for (_, part), found in zip(parts, track(finished, "Grading", len(jobs)), strict=True):
                fresh = dict(zip(part, found, strict=True))
                cache.put(fresh)
                outcomes |= fresh
    return [outcomes[key] for key in keys]


def toolchain(language: str) -> str:
    """Names the tools that grade a language on this machine. Raises UserError if none can."""
    if problem := sandbox_problem():
        raise UserError(problem)
    return toolchain_digest(LANGUAGES[language].tool())


def run_batch(batch: Batch) -> list[str]:
    """For each program, JSON: its slowest test's seconds, and each test's verdict and details."""
    suite, language = batch.suite, LANGUAGES[batch.suite.language]
    toolchain(suite.language)
    outcomes, any_ran = [], False
    for runs in language.run(batch.programs, suite.task):
        tests, seconds = [], 0.0
        for run, expected in zip(runs, suite.expected, strict=True):
            verdict, actual, message = judge(run, expected, language if suite.task.entry else None)
            if verdict == "timeout":
                message = f"The test ran past its limit of {suite.task.seconds:g} s."
            tests.append({"verdict": verdict, "actual": actual, "message": message})
            seconds = max(seconds, suite.task.seconds if verdict == "timeout" else run.seconds)
            any_ran |= not run.failure
        outcomes.append(json.dumps({"seconds": seconds, "tests": tests}))
    if not any_ran:
        _check_toolchain(suite)
    return outcomes


def _check_toolchain(suite: Suite) -> None:
    """A mistyped flag or a broken toolchain must not pass for the students' mistake."""
    language, task = LANGUAGES[suite.language], Task(("",), None, suite.task.flags, seconds=5)
    [run] = [run for runs in language.run([language.trivial_program], task) for run in runs]
    if run.failure:
        raise UserError(
            f"problems, problem '{suite.problem}': not even an empty program runs. "
            f"Check compile_flags and {language.tool()}, which said:\n{run.message}"
        )


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
