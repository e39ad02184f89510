"""Time every command, and its Python function, on small and large courses.

    python benchmarks/speed.py $DATA [--course NAME ...] [--job NAME ...]

A cell holds the command's seconds from start to exit, the function's seconds on a course and a
model that are already in memory, and the command's peak memory. Each runs once, in a new process
with an empty cache. The server has a benchmark of its own.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import polars as pl

import passcast
from passcast.report import report
from passcast.simulation import with_stand_in_solutions

COURSES = ["demo", "codeworkout", "codeworkout-10x", "cpack", "assist2009", "codeforces"]
COURSES += ["codeforces-10x"]
# name: (the command's arguments, the same in Python)
JOBS = {
    "import": ("import {course} -o {out}", lambda s: passcast.import_course(s.folder)),
    "export": (
        "export {course} -o {out}",
        lambda s: passcast.export_progsnap2(s.course, s.scratch / "exported"),
    ),
    "fit": ("fit {course} -o {model}", lambda s: passcast.fit(s.course)),
    "predict": (
        "predict {model} {course} --problem {problem} -o {out}.parquet",
        lambda s: s.model.predict(s.course, problems=[s.problem]),
    ),
    "replay": ("replay {model} {course} -o {out}.parquet", lambda s: s.model.replay(s.course)),
    "evaluate": (
        "evaluate {course} --holdout 0.2",
        lambda s: passcast.evaluate(s.course, holdout=0.2),
    ),
    "report": ("report {course} -o {out}.html", lambda s: report(s.course).html()),
    "mastery": (
        "mastery {model} {course} --student {student}",
        lambda s: passcast.mastery(s.model, s.course, [s.student]),
    ),
    "recommend": (
        "recommend {model} {course} --student {student}",
        lambda s: passcast.recommend(s.model, s.course, [s.student]),
    ),
    "hint": ("hint {course} {failure}", lambda s: passcast.hint(s.course, s.failure)),
    "audit": ("audit {course}", lambda s: passcast.audit(s.course)),
    "check-draft": (
        "check-draft {course} {draft} -o {out}.html",
        lambda s: passcast.check_draft(s.course, s.draft).html(),
    ),
    "grade": ("grade {course} -o {out}", lambda s: passcast.grade(s.course)),
}
# A job is left out on a course that lacks this.
NEEDS = {"hint": "failure", "audit": "failure", "grade": "failure", "mastery": "concepts"}
NEEDS |= {"check-draft": "draft"}


class Subject:
    """A course in memory, with the student, problem and submission that the jobs ask about."""

    def __init__(self, folder, scratch):
        self.folder, self.scratch = folder, scratch
        self.course = passcast.read_course(folder)
        self.student, self.problem = self.course.submissions["student", "problem"].row(0)
        failures = self.course.results.filter(verdict="wrong")["submission"]
        self.failure = failures[0] if failures.len() else None
        self.concepts = self.course.concepts.height
        self.draft = write_draft(self.course, scratch / "draft") if self.failure else None
        if (scratch / "model").exists():
            self.model = passcast.load_model(scratch / "model")


def write_draft(course, folder):
    """The course's last problem as a teacher's folder, under a name that the course lacks."""
    solved = with_stand_in_solutions(course, course.students["student"])
    problem = solved.problems.row(-1, named=True)
    ending = {"python": "py", "java": "java", "c": "c"}[problem["language"]]
    settings = {name: problem[name] for name in ("entry", "compile_flags") if problem[name]}
    folder.mkdir(exist_ok=True)
    (folder / "statement.md").write_text(problem["statement"])
    (folder / f"solution.{ending}").write_text(problem["solution"])
    (folder / "problem.toml").write_text("".join(f"{k} = '{v}'\n" for k, v in settings.items()))
    tests = course.tests.filter(problem=problem["problem"])
    tests.select("test", "input", "expected").write_csv(folder / "tests.csv")
    return folder


def enlarged(course, times):
    """Copies of the class, each with other names and spacing, so that no program repeats."""

    def copies(table, *ids):
        return [table.with_columns(pl.col(*ids) + f"-{copy}") for copy in range(times)]

    submissions = [
        table.with_columns(
            pl.col("code").str.replace_all(r"\b(i|str|nums|a)\b", f"${{1}}v{copy}") + " " * copy
        )
        for copy, table in enumerate(copies(course.submissions, "student", "submission"))
    ]
    results = pl.concat(copies(course.results, "submission"))
    return passcast.make_course(
        pl.concat(submissions), results, None, course.problems, course.tests
    )


def prepare(name, data, scratch):
    folder = scratch / "course"
    if name == "demo":
        passcast.write_course(passcast.demo_course(), folder)
    elif name == "codeworkout-10x":
        passcast.write_course(enlarged(passcast.read_course(data / "codeworkout"), 10), folder)
    else:
        folder = data / name
    subject = Subject(folder, scratch)
    return folder, {
        key: getattr(subject, key) for key in ("student", "problem", "failure", "concepts", "draft")
    }


def time_command(arguments, cache):
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-m", "passcast", *arguments],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PASSCAST_CACHE": cache},
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"passcast {' '.join(arguments)} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 2**20


def time_function(job, folder, scratch):
    os.environ["PASSCAST_CACHE"] = str(scratch / f"{job}-function-cache")
    subject = Subject(folder, scratch)
    started = time.perf_counter()
    JOBS[job][1](subject)
    return time.perf_counter() - started


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def cells(name, jobs, data, scratch, functions):
    folder, asked = apart(prepare, name, data, scratch)
    for job in jobs:
        if job in NEEDS and not asked[NEEDS[job]]:
            yield ""
            continue
        words = asked | {"course": folder, "model": scratch / "model", "out": scratch / job}
        arguments = [word.format(**words) for word in JOBS[job][0].split()]
        seconds, memory = time_command(arguments, str(scratch / f"{job}-cache"))
        inside = f"{apart(time_function, job, folder, scratch):.2f}" if functions else "-"
        print(f"{name} {job}: {seconds:.1f} / {inside} / {memory:.1f}", file=sys.stderr)
        yield f"{seconds:.1f} / {inside} / {memory:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--course", nargs="+", choices=COURSES, default=COURSES)
    parser.add_argument("--job", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--commands-only", action="store_true")
    given = parser.parse_args()
    jobs = [job for job in JOBS if job in given.job or job == "fit"]
    columns = [jobs]
    for name in given.course:
        with tempfile.TemporaryDirectory() as scratch:
            columns.append(
                list(cells(name, jobs, given.data, Path(scratch), not given.commands_only))
            )
    header = ["command s / function s / GiB", *given.course]
    for row in [header, ["---"] * len(header), *zip(*columns, strict=True)]:
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    main()
