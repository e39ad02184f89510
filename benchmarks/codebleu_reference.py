"""Our CodeBLEU beside the `codebleu` 0.7.0 package, on real pairs of programs.

    python benchmarks/codebleu_reference.py COURSE...

That package pins an old tree-sitter, so it is installed in an environment of its own. One
fold's programs are paired with random classmates' programs for the same problems.
"""

import argparse
import json
import os
import subprocess
import time
import venv
from pathlib import Path

import polars as pl

from passcast import read_course
from passcast.evaluation import Protocol
from passcast.evaluation.code import codebleu
from passcast.syntax import with_languages

OUTPUT = Path("benchmark-output/codebleu-reference")
PACKAGES = ["codebleu==0.7.0", *(f"tree-sitter-{x}==0.21.*" for x in ("java", "python", "c"))]
REFERENCE = """
import json, sys, time
from codebleu import calc_codebleu
real, forecasts, language = json.load(sys.stdin)
started = time.process_time()
print(json.dumps([*calc_codebleu(real, forecasts, language).values(), time.process_time() - started]))
"""


def reference_python():
    python = OUTPUT / "venv/bin/python"
    if not python.exists():
        venv.create(OUTPUT / "venv", with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-q", *PACKAGES], check=True)
    return python


def classmates(course, fold):
    """The fold's real programs, each beside a random training student's for the same problem."""
    real = fold.rows.filter(pl.col("test").is_null()).join(course.steps, on=["student", "step"])
    others = fold.train.steps.filter(~pl.col("revisit")).select("problem", forecast="code")
    pairs = real.join(others, on="problem").sort("student", "step", "forecast")
    pairs = pairs.sample(fraction=1, shuffle=True, seed=0)
    return with_languages(pairs.unique(["student", "step"], keep="first"), course)


def compare(python, pairs):
    arguments = [pairs["code"].to_list(), pairs["forecast"].to_list(), pairs["language"][0]]
    started = time.process_time()
    rows = [("passcast", *codebleu(*arguments), time.process_time() - started)]
    for seed in "01":
        reply = subprocess.check_output(
            [python, "-c", REFERENCE],
            input=json.dumps(arguments).encode(),
            env=os.environ | {"PYTHONHASHSEED": seed},
        )
        rows.append((f"codebleu, hash seed {seed}", *json.loads(reply)))
    columns = ["by", "total", "ngram", "weighted_ngram", "syntax", "dataflow", "cpu_seconds"]
    return pl.DataFrame(rows, schema=columns, orient="row")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("courses", type=Path, nargs="+")
    folders = parser.parse_args().courses
    python = reference_python()
    for folder in folders:
        course = read_course(folder)
        pairs = classmates(course, Protocol().make_folds(course)[0]).drop_nulls(
            ["code", "forecast"]
        )
        table = compare(python, pairs)
        table.write_csv(OUTPUT / f"{folder.name}.csv")
        print(f"{folder.name}: {pairs.height} pairs", table, sep="\n")


if __name__ == "__main__":
    main()
