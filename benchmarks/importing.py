"""How quickly and how faithfully courses are imported.

    python benchmarks/importing.py table $DATA/codeforces [--forecasts]
    python benchmarks/importing.py progsnap2 $DATA/codeworkout
    python benchmarks/importing.py gradescope [--students 300]

Each import is the real command in a process of its own, so its time includes start-up.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
import zipfile
from collections import defaultdict
from pathlib import Path

import polars as pl
import yaml

import passcast
from passcast.demo import demo_course

OUTPUT = Path("benchmark-output/importing")
JUDGE_WORDS = {
    "pass": "Accepted",
    "wrong": "WA",
    "error": "Runtime Error",
    "timeout": "TLE",
    "memory": "MLE",
    "compile_error": "CE",
}


def timed(*arguments):
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "passcast", *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"passcast {arguments[0]} failed")
    seconds = time.perf_counter() - started
    print(f"==> {arguments[0]}: {seconds:.1f} s, {usage.ru_maxrss / 1e6:.2f} GB\n", flush=True)


def table(folder, forecasts):
    """The course as one CSV in a judge's words, imported twice."""
    source = OUTPUT / "judge.csv"
    log = pl.scan_parquet(folder / "submissions.parquet")
    log.join(
        pl.scan_csv(folder / "problems.csv"), on="problem", how="left", maintain_order="left"
    ).select(
        Handle="student",
        Task="problem",
        When=pl.col("time").dt.strftime("%F %T"),
        Result=pl.col("verdict").replace_strict(JUDGE_WORDS),
        Tags="concepts",
        Rating="difficulty",
    ).sink_csv(source)
    print(f"{source}: {source.stat().st_size / 1e6:.0f} MB", flush=True)
    for _ in range(2):
        timed("import", source, "-o", OUTPUT / "course")
    if forecasts:
        compare_forecasts(passcast.read_course(folder), passcast.read_course(OUTPUT / "course"))


def compare_forecasts(original, imported):
    students, model = original.students["student"].head(100), passcast.fit(original)
    expected = model.predict(original, students)
    for name, other in {"the same model": model, "a new fit": passcast.fit(imported)}.items():
        both = expected.join(other.predict(imported, students), ["student", "problem"], "full")
        gap = (both["probability"] - both["probability_right"]).abs()
        print(f"{name}: {both.height:,} forecasts, {gap.null_count()} unmatched")
        print(f"  mean gap {gap.mean():.1e}, largest gap {gap.max():.1e}")


def progsnap2(folder):
    timed("export", folder, "-o", OUTPUT / "export.zip")
    timed("import", OUTPUT / "export.zip", "-o", OUTPUT / "course", "--no-derive-concepts")
    before, after = (passcast.read_course(path) for path in (folder, OUTPUT / "course"))
    for name, rows in before.tables.items():
        again = after.tables[name]
        if name == "results":  # their order among submissions means nothing
            rows, again = (it.sort("submission", maintain_order=True) for it in (rows, again))
        print(f"{name}: {'identical' if rows.equals(again) else 'DIFFERENT'}")


def gradescope(students):
    """Two simulated terms of the demo class, an export for each problem, then the report."""
    course = demo_course(students)
    for (cohort,), people in course.students.group_by("cohort", maintain_order=True):
        term = OUTPUT / cohort
        term.mkdir()
        roster = people.select(Name="name", Email=pl.col("student") + "@example.edu")
        roster.write_csv(term / "roster.csv")
        work = course.of_students(people["student"])
        for (problem,), attempts in work.attempts.group_by("problem"):
            write_export(term / f"{problem}.zip", attempts, work.results)
        timed("import", term, "--cohort", cohort, "-o", OUTPUT / "course")
    timed("report", OUTPUT / "course", "-o", OUTPUT / "simulated-gradescope.html")


def write_export(path, attempts, results):
    tests = defaultdict(list)
    for row in results.join(attempts, on="submission", how="semi", maintain_order="left").iter_rows(
        named=True
    ):
        points = {"score": float(row["verdict"] == "pass"), "max_score": 1.0}
        unused = dict.fromkeys(["tags", "number", "output", "status", "extra_data"])
        tests[row["submission"]].append({"name": row["test"], **points, **unused})
    metadata = {}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, ((student,), own) in enumerate(attempts.group_by("student"), start=1):
            *history, active = (
                {":created_at": when, ":status": "processed", ":results": {"tests": tests[id]}}
                for id, when in own.select("submission", "time").rows()
            )
            submitters = [{":email": f"{student}@example.edu"}]
            metadata[f"submission_{number}"] = active | {
                ":submitters": submitters,
                ":history": history,
            }
            archive.writestr(f"assignment_1_export/submission_{number}/answer.py", own["code"][-1])
        text = yaml.dump(metadata, Dumper=yaml.CSafeDumper)
        archive.writestr("assignment_1_export/submission_metadata.yml", text)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("job", choices=["table", "progsnap2", "gradescope"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--forecasts", action="store_true")
    parser.add_argument("--students", type=int, default=300)
    chosen = parser.parse_args()
    shutil.rmtree(OUTPUT, ignore_errors=True)
    OUTPUT.mkdir(parents=True)
    if chosen.job == "table":
        table(chosen.folder, chosen.forecasts)
    elif chosen.job == "progsnap2":
        progsnap2(chosen.folder)
    else:
        gradescope(chosen.students)
