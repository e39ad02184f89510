"""The programs that `auto` forecasts, beside simpler choices and the real programs.

python benchmarks/code_forecasts.py COURSE [--split problem]
"""

import argparse
import time
from pathlib import Path

import polars as pl

from passcast import fit, read_course
from passcast.evaluation import Protocol
from passcast.evaluation.code import codebleu_by_fold, program_pairs, score_code
from passcast.methods.programs import ProgramBank

OUTPUT = Path("benchmark-output/code-forecasts")
STEP = ["student", "step"]


def random_classmate(fold, queries):
    """For each query, a training student's first program for the problem, drawn at random."""
    others = fold.train.steps.filter(~pl.col("revisit")).select("problem", "code")
    pairs = queries.join(others, on="problem", how="left", maintain_order="left_right")
    drawn = pairs.sample(fraction=1, shuffle=True, seed=0).unique(STEP, keep="first")
    return queries.join(drawn, on=STEP, maintain_order="left")["code"]


def forecasts_of(fold):
    """Each forecaster's programs for the fold, and the time that the bank took."""
    chances = fit(fold.train, "auto").forecast(fold.history, fold.rows)
    queries = fold.rows.filter(pl.col("test").is_null())
    started = time.process_time()
    bank = ProgramBank.fit(fold.train)
    programs = bank.forecast(fold.history, queries, chances)
    seconds = time.process_time() - started
    columns = {
        "auto": programs["code"],
        "auto without forecast outcomes": bank.forecast(fold.history, queries, chances.clear())[
            "code"
        ],
        "auto without the student": bank.forecast(
            fold.history, queries.with_columns(seen=pl.lit(0, pl.Int64)), chances.clear()
        )["code"],
        "a random classmate": random_classmate(fold, queries),
        "the real program": queries.join(fold.history.steps, on=STEP, maintain_order="left")[
            "code"
        ],
    }
    tables = (queries.with_columns(by=pl.lit(by), code=pl.Series(c)) for by, c in columns.items())
    return pl.concat(tables), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("course", type=Path)
    parser.add_argument("--split", default="student", choices=["student", "problem"])
    arguments = parser.parse_args()
    course = read_course(arguments.course)
    folds = Protocol(split=arguments.split).make_folds(course)
    tables, seconds = zip(*map(forecasts_of, folds), strict=True)
    forecasts = pl.concat(table.with_columns(fold=index) for index, table in enumerate(tables))
    rows = []
    for (by,), table in forecasts.group_by("by", maintain_order=True):
        words = program_pairs(course, table).select(
            pl.col("forecast", "code").str.count_matches(r"\S+").sum()
        )
        row = {"by": by, **score_code(course, table), "programs": table.height}
        row["length_ratio"] = words["forecast"][0] / words["code"][0]
        rows.append(row | {"first_fold": codebleu_by_fold(course, table)[0]})
    scores = pl.DataFrame(rows)
    OUTPUT.mkdir(parents=True, exist_ok=True)
    scores.write_csv(OUTPUT / f"{arguments.course.name}-{arguments.split}.csv")
    with pl.Config(tbl_rows=-1, float_precision=3, tbl_width_chars=160):
        print(scores.transpose(include_header=True, column_names="by"))
    print(f"The bank took {sum(seconds):.1f} s of processor time to fit and forecast all folds.")


if __name__ == "__main__":
    main()
