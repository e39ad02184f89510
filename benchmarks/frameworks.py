"""Grading with test files, beside one pytest or JUnit process for each submission.

    python benchmarks/frameworks.py FOLDER... [--no-baseline] [--pytest]

A folder holds problems/NAME/, submissions/NAME/STUDENT/ and expected.csv (problem, student, tests,
passed). passcast starts with an empty cache and no warm worker. The baseline runs in the sandbox
too, on as many cores, and the sandbox's own start is paid for only once a core. --pytest adds
an empty conftest.py to each problem, so that passcast must use pytest where unittest would do.
"""

import json
import os
import re
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from passcast.course import make_course
from passcast.course.files import SOURCE_ENDINGS, join_sources, pack_files
from passcast.grading import run_programs
from passcast.grading.frameworks.python import lent_packages
from passcast.grading.sandbox.environment import Environment
from passcast.grading.sandbox.processes import supervisor
from passcast.grading.sandbox.worker import stop_idle_workers
from passcast.workers import cores, spread

BASELINE_SECONDS = 30
JARS = ":".join(
    f"/usr/share/java/{name}.jar"
    for name in (
        *(f"junit-jupiter-{part}" for part in ("api", "engine", "params")),
        *(f"junit-platform-{part}" for part in ("commons", "engine", "launcher", "console")),
        *("opentest4j", "apiguardian-api", "picocli", "assertj-core"),
    )
)
LEAN_JVM = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -Xmx256m"
BASELINES = {
    "python": "PYTHONPATH=/harness python -S -m pytest -q -p no:cacheprovider --tb=line",
    "java": f"javac {LEAN_JVM.replace('-X', '-J-X')} -nowarn -cp {JARS} *.java && "
    f"java {LEAN_JVM} -cp .:{JARS} org.junit.platform.console.ConsoleLauncher "
    "--scan-classpath . --details summary",
}


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def code_in(folder):
    return join_sources({path: content.decode() for path, content in files_in(folder).items()})


def tests_in(folder):
    files = files_in(folder) | ({"conftest.py": b""} if "--pytest" in sys.argv else {})
    return {path: text for path, text in files.items() if "solution/" not in path}


def course_in(folder):
    expected = pl.read_csv(folder / "expected.csv")
    language, _ = SOURCE_ENDINGS[next(folder.glob("problems/*/solution/*")).suffix]
    problems = [
        {
            "problem": path.name,
            "language": language,
            "solution": code_in(path / "solution"),
            "test_files": pack_files(tests_in(path)),
        }
        for path in sorted(folder.glob("problems/*"))
    ]
    pairs = expected.select("problem", "student")
    codes = [code_in(folder.joinpath("submissions", *pair)) for pair in pairs.rows()]
    course = make_course(pairs.with_columns(code=pl.Series(codes)), problems=pl.DataFrame(problems))
    return course, expected


def measured(work):
    """What it returns, its seconds, and the CPU seconds of this process and its sandboxes."""
    started, cpu = time.perf_counter(), sum(os.times()[:4])
    found = work()
    seconds = time.perf_counter() - started
    stop_idle_workers()
    return found, round(seconds, 2), round(sum(os.times()[:4]) - cpu, 2)


def baseline(folder, expected, language):
    environment = Environment()
    tools = [environment.tool("javac", "default-jdk")] if language == "java" else []

    def passes(pair):
        files = files_in(folder.joinpath("submissions", *pair))
        files |= tests_in(folder / "problems" / pair[0])
        with supervisor(environment, *tools, harness=lent_packages()) as sandbox:
            command = ["sh", "-c", BASELINES[language]]
            run = sandbox.run(command, b"", BASELINE_SECONDS, files=files, reserves_memory=True)
        counts = re.findall(rb"(\d+) (?:passed|tests successful)", run.output)
        return int(counts[-1]) if counts else 0

    return list(spread(passes, expected.select("problem", "student").rows(), threads=cores()))


def benchmark(folder, with_baseline):
    course, expected = course_in(folder)
    results, seconds, cpu = measured(lambda: run_programs(course, course.submissions))
    counts = results.group_by("program").agg(ran=pl.len(), got=(pl.col("verdict") == "pass").sum())
    both = expected.with_columns(program=pl.int_range(pl.len())).join(counts, "program", "left")
    differing = both.filter(
        pl.any_horizontal(
            pl.col("got").ne_missing(pl.col("passed")), pl.col("ran").ne_missing(pl.col("tests"))
        )
    )
    figures = {"submissions": both.height, "differing": differing.rows()}
    figures |= {"seconds": seconds, "cpu_seconds": cpu}
    if with_baseline:
        language = course.problems["language"][0]
        passes, slow, slow_cpu = measured(lambda: baseline(folder, expected, language))
        figures |= {"baseline_agrees": int((expected["passed"] == pl.Series(passes)).sum())}
        figures |= {"baseline_seconds": slow, "baseline_cpu_seconds": slow_cpu}
        figures |= {"ratio": round(slow / seconds, 1), "cpu_ratio": round(slow_cpu / cpu, 1)}
    return figures


if __name__ == "__main__":
    for name in (argument for argument in sys.argv[1:] if not argument.startswith("--")):
        with tempfile.TemporaryDirectory() as cache:
            os.environ["PASSCAST_CACHE"] = cache
            print(name, json.dumps(benchmark(Path(name), "--no-baseline" not in sys.argv)))
