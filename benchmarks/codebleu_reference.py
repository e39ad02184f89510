"""Our CodeBLEU beside the `codebleu` 0.7.0 package, on real pairs of programs.

    python benchmarks/codebleu_reference.py COURSE...

That package pins an old tree-sitter, so it is installed in an environment of its own.
"""

import argparse
import json
import os
import subprocess
import time
import venv
from pathlib import Path

import polars as pl
from code_forecasts import forecasts_of

from passcast.evaluation import Protocol
from passcast.evaluation.code import codebleu, program_pairs
from passcast.importers import open_course

OUTPUT = Path("benchmark-output/codebleu-reference")
PACKAGES = ["codebleu==0.7.0", *(f"tree-sitter-{x}==0.21.*" for x in ("java", "python", "c"))]
REFERENCE = """
import json, sys, time
from codebleu import calc_codebleu
real, forecasts, language = json.load(sys.stdin)
started = time.process_time()
scores = calc_codebleu(real, forecasts, language)
print(json.dumps([*scores.values(), time.process_time() - started]))
"""


def reference_python():
    python = OUTPUT / "venv/bin/python"
    if not python.exists():
        venv.create(OUTPUT / "venv", with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-q", *PACKAGES], check=True)
    return python


def pairs_of(course):
    """The first fold's real programs, beside random classmates' and beside `auto`'s forecasts."""
    table, _ = forecasts_of(Protocol().make_folds(course)[0])
    names = ("a random classmate", "auto")
    return {name: program_pairs(course, table.filter(by=name)) for name in names}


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
        for name, pairs in pairs_of(open_course([folder])).items():
            table = compare(python, pairs)
            table.write_csv(OUTPUT / f"{folder.name}, {name}.csv")
            print(f"{folder.name}, {name}: {pairs.height} pairs", table, sep="\n")


if __name__ == "__main__":
    main()
