"""The programs that `auto` forecasts, beside simpler choices and the real programs.

python benchmarks/code_forecasts.py COURSE [--split problem] [--by NAME]...
"""

import argparse
from functools import partial
from pathlib import Path

import polars as pl

from passcast import fit, read_course
from passcast.evaluation import Protocol
from passcast.evaluation.code import codebleu_by_fold, program_pairs, score_code
from passcast.evaluation.code.failures import score_failures
from passcast.methods.programs import ProgramBank

OUTPUT = Path("benchmark-output/code-forecasts")
STEP = ["student", "step"]
FIRST_FOLD_SCORES = ("failing_code_tests_found", "failing_code_agreement", "classmate_agreement")


def random_classmate(fold, queries, among):
    """For each query, one of these training students' first programs for the problem."""
    others = fold.train.steps.filter(~pl.col("revisit"), among).select("problem", "code")
    pairs = queries.join(others, on="problem", how="left", maintain_order="left_right")
    drawn = pairs.sample(fraction=1, shuffle=True, seed=0).unique(STEP, keep="first")
    return queries.join(drawn, on=STEP, maintain_order="left")["code"]


def forecasts_of(fold, wanted):
    """Each wanted forecaster's programs for the fold."""
    model = fit(fold.train, "auto")
    chances, mistakes = (
        model.forecast(fold.history, fold.rows),
        model.method.state.experience.mistakes,
    )
    queries = fold.rows.filter(pl.col("test").is_null())
    strangers = queries.with_columns(seen=pl.lit(0, pl.Int64))
    forecast = partial(ProgramBank.fit(fold.train).forecast, fold.history, mistakes=mistakes)
    forecasters = {
        "auto": lambda: forecast(queries, chances),
        "auto without forecast outcomes": lambda: forecast(queries, chances.clear()),
        "auto without the student": lambda: forecast(strangers, chances.clear()),
        "a random classmate": lambda: pl.DataFrame(
            {
                "code": random_classmate(fold, queries, pl.lit(True)),
                "failing_code": random_classmate(fold, queries, ~pl.col("passed")),
            }
        ),
        "the real program": lambda: queries.join(
            fold.history.steps, on=STEP, maintain_order="left"
        ).select("code", failing_code="code"),
    }
    return pl.concat(
        queries.hstack(programs()).with_columns(by=pl.lit(by))
        for by, programs in forecasters.items()
        if not wanted or by in wanted
    )


def more_on_failures(course, table):
    """What `evaluate` does not say of the failing program."""
    failing = table.join(course.steps.filter(~pl.col("passed")), on=STEP, how="semi")
    given = failing.drop_nulls("failing_code").with_columns(code="failing_code", fold=0)
    if given.is_empty():
        return {}
    results = course.step_results.join(given, on=STEP, how="semi")
    first_fold = score_failures(course, program_pairs(course, table.filter(fold=0)))
    return {
        "failures": failing.height,
        "failing_code_codebleu": codebleu_by_fold(course, given)[0],
        "agreement_of_failing_everything": 1 - results["passed"].mean(),
        **{f"first_fold_{name}": first_fold[name] for name in FIRST_FOLD_SCORES},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("course", type=Path)
    parser.add_argument("--split", default="student", choices=["student", "problem"])
    parser.add_argument("--by", action="append", help="Only these forecasters, such as auto.")
    arguments = parser.parse_args()
    course = read_course(arguments.course)
    folds = Protocol(split=arguments.split).make_folds(course)
    tables = [forecasts_of(fold, arguments.by) for fold in folds]
    forecasts = pl.concat(table.with_columns(fold=index) for index, table in enumerate(tables))
    rows = []
    for (by,), table in forecasts.group_by("by", maintain_order=True):
        words = program_pairs(course, table).select(
            pl.col("forecast", "code").str.count_matches(r"\S+").sum()
        )
        row = {"by": by, **score_code(course, table), "programs": table.height}
        row["length_ratio"] = words["forecast"][0] / words["code"][0]
        row["first_fold"] = codebleu_by_fold(course, table)[0]
        rows.append(row | more_on_failures(course, table))
    scores = pl.DataFrame(rows)
    OUTPUT.mkdir(parents=True, exist_ok=True)
    scores.write_csv(OUTPUT / f"{arguments.course.name}-{arguments.split}.csv")
    with pl.Config(tbl_rows=-1, float_precision=3, tbl_width_chars=160, fmt_str_lengths=40):
        print(scores.transpose(include_header=True, column_names="by"))


if __name__ == "__main__":
    main()
