"""TIKTOC's Tables 3 and 4 with the tiny backbone, and a fold with a pretrained one.

    python benchmarks/tiktoc_tables.py $DATA/codeworkout 3 [--horizon assignment]
    python benchmarks/tiktoc_tables.py $DATA/codeworkout 4 --folds 3
    python benchmarks/tiktoc_tables.py $DATA/codeworkout pretrained --folds 1

Finished fits are cached, and one that was interrupted resumes. Each method's held-out forecasts
for Table 3 are kept too, for other comparisons.
"""

import argparse
import logging
from pathlib import Path

import polars as pl
from scipy.stats import ttest_rel

import passcast
from passcast.course import write_table
from passcast.evaluation import Protocol, held_out_forecasts, paired_difference, score
from passcast.evaluation.code import codebleu_by_fold, score_code
from passcast.methods import method_names
from passcast.progress import log

OUTPUT = Path("benchmark-output/tiktoc")
CODE = {"code": True}
ONE_EPOCH = CODE | {"preset": "small", "epochs": 1}
QUICK = {"random", "majority", "item-mean", "auto"}
# row: (method, settings). Paired tests set the last row against each of the others.
TABLES = {
    "3": {
        "random": ("random", {}),
        "majority": ("majority", {}),
        "item-mean": ("item-mean", {}),
        "auto": ("auto", CODE),
        "code-dkt": ("code-dkt", {}),
        "code-dkt-tc": ("code-dkt-tc", {}),
        "okt": ("okt", CODE),
        "tiktoc, no knowledge": ("tiktoc", CODE | {"knowledge": False}),
        "tiktoc": ("tiktoc", CODE),
    },
    "4": {
        "no knowledge estimation": ("tiktoc", CODE | {"knowledge": False}),
        "embed test case": ("tiktoc", CODE | {"test_embedding": "test"}),
        "embed test case with problem": ("tiktoc", CODE | {"test_embedding": "test-and-problem"}),
        "outcomes fed to the LSTM": ("tiktoc", CODE | {"feed_outcomes": True}),
        "one-hot test case": ("tiktoc", CODE),
    },
    "pretrained": {
        "item-mean": ("item-mean", {}),
        "okt, tiny": ("okt", CODE),
        "tiktoc, tiny": ("tiktoc", CODE),
        "okt, small": ("okt", ONE_EPOCH),
        "tiktoc, small": ("tiktoc", ONE_EPOCH),
    },
}
# At the assignment horizon, which the paper lacks, only the forecasts of tests are compared.
AHEAD = {name: (name, {}) for name in ("item-mean", "auto", "code-dkt", "code-dkt-tc", "tiktoc")}
TEST_SCORES = ["auc", "within_item_auc", "f1", "accuracy"]
CODE_SCORES = ["codebleu", "dist_1", "dist_1_across", "compiles", "test_agreement"]
CODE_SCORES += ["failing_test_agreement", "failed_tests_found"]


def first_folds(count, horizon="step"):
    """The default protocol, cut short. Its folds share their cache with the whole one."""

    class FirstFolds(Protocol):
        def make_folds(self, course):
            return super().make_folds(course)[:count]

    return FirstFolds(horizon=horizon)


def measure(course, forecasts):
    """The pooled scores, and AUC and CodeBLEU for each fold."""
    pooled = score(forecasts, resamples=0)
    scores = {name: pooled[name] for name in TEST_SCORES}
    by_fold = {"auc": [score(fold, resamples=0)["auc"] for fold in forecasts.partition_by("fold")]}
    if "code" in forecasts:
        pooled = score_code(course, forecasts)
        scores |= {name: pooled[name] for name in CODE_SCORES}
        by_fold["codebleu"] = codebleu_by_fold(course, forecasts)
    return scores, by_fold


def forecast_rows(course, rows, protocol):
    return {
        row: held_out_forecasts(
            course, method, protocol, settings, cache=None if method in QUICK else OUTPUT / "folds"
        )
        for row, (method, settings) in rows.items()
    }


def compare(course, forecasts):
    measured = {row: measure(course, table) for row, table in forecasts.items()}
    main = list(forecasts)[-1]
    table = []
    for row, (scores, by_fold) in measured.items():
        line = {"row": row, **scores}
        if row != main:
            lead = paired_difference(forecasts[main], forecasts[row])
            line["last_row_auc_lead"] = "{:+.3f} [{:+.3f}, {:+.3f}]".format(*lead)
        for name, values in by_fold.items():
            line[f"{name}_sd"] = pl.Series(values).std()
            if row != main and len(values) > 1:  # the paper's test
                line[f"{name}_p"] = ttest_rel(measured[main][1][name], values).pvalue
        table.append(line)
    return pl.DataFrame(table, infer_schema_length=None)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("course", type=Path)
    parser.add_argument("table", choices=TABLES)
    parser.add_argument("--folds", type=int, default=5, help="how many of the five to use")
    parser.add_argument("--horizon", choices=["step", "assignment"], default="step")
    given = parser.parse_args()
    if given.horizon != "step" and given.table != "3":
        parser.error("only Table 3 has another horizon")
    logging.basicConfig(format="%(message)s")
    log.setLevel(logging.INFO)
    course = passcast.read_course(given.course)
    rows = TABLES[given.table] if given.horizon == "step" else AHEAD
    forecasts = forecast_rows(course, rows, first_folds(given.folds, given.horizon))
    if given.table == "3" and given.folds == Protocol().folds:
        for method in forecasts.keys() & method_names():
            name = f"{given.course.name}-first-student-{given.horizon}-{method}.parquet"
            write_table(forecasts[method], OUTPUT / "forecasts" / name)
    table = compare(course, forecasts)
    write_table(table, OUTPUT / f"table-{given.table}-{given.horizon}.csv")
    print(table.write_csv(float_precision=3))


if __name__ == "__main__":
    main()
