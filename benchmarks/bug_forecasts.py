"""How often a failing student's real bug is among the three forecast.

python benchmarks/bug_forecasts.py COURSE [--repairs FILE]
"""

import argparse
from pathlib import Path

import polars as pl

from passcast import read_course, repair
from passcast.evaluation import Protocol
from passcast.evaluation.metrics import mean_over_students
from passcast.insights.bug_forecast import Failures, backtest, beats_the_class, simulated_bugs
from passcast.insights.diagnoses import first_programs
from passcast.repairs import QUICK_BUDGET
from passcast.simulation import with_stand_in_solutions

OUTPUT = Path("benchmark-output/bug-forecasts")
FOLDS = 5


def failures_of(course, repairs):
    programs = first_programs(course.attempts).select("student", "problem", "code")
    bugs = repairs.select("student", "problem", "bugs").explode("bugs").drop_nulls().unnest("bugs")
    return Failures.of(course, programs.join(bugs, on=["student", "problem"]))


def in_course_order(failures, simulated, problems):
    """Each problem as new, in a course that has got no further."""
    rounds = []
    for count, problem in enumerate(problems, start=1):
        so_far = failures.where(pl.col("problem").is_in(problems[:count]))
        rounds.append(backtest(so_far, True, simulated, FOLDS, [[problem]]))
    return pl.concat(rounds)


def scores(hits):
    """Each ranking's share of hits, and the personal forecast's gains with their intervals."""

    def gain_over(rival):
        gain = mean_over_students(hits, pl.col("personal").cast(int) - pl.col(rival).cast(int))
        return "{:+.3f} ({:+.3f} to {:+.3f})".format(*gain)

    shares = hits.select(
        pl.col("named", "personal", "for_class", "commonest").mean(),
        personal_if_named=pl.col("personal").filter("named").mean(),
        commonest_if_named=pl.col("commonest").filter("named").mean(),
    )
    return {
        "failures": hits.height,
        **shares.with_columns(pl.all().round(3)).row(0, named=True),
        "gain_over_commonest": gain_over("commonest"),
        "gain_over_class": gain_over("for_class"),
        "shown_as_personal": beats_the_class(hits),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("course", type=Path)
    parser.add_argument("--repairs", type=Path, help="A Parquet file of the first submissions'.")
    arguments = parser.parse_args()
    course = read_course(arguments.course)
    if arguments.repairs:
        repairs = pl.read_parquet(arguments.repairs)
    else:
        repairs = repair(course, which="first", budget=QUICK_BUDGET)
    failures = failures_of(course, repairs)

    # The settings were chosen among the training students of this fold.
    fold = Protocol().make_folds(course)[0]
    is_untouched = pl.col("student").is_in(fold.history.students["student"].implode())
    with_solutions = with_stand_in_solutions(course, fold.train.steps["student"].unique())
    problems = [it for it in course.problems["problem"] if it in failures.programs["problem"]]
    simulated = simulated_bugs(with_solutions, failures.where(pl.lit(False)), problems)
    one_by_one = [[problem] for problem in problems]
    cases = {
        "known": backtest(failures, False, None, FOLDS),
        "new": backtest(failures, True, simulated, FOLDS, one_by_one),
        "new, no solution": backtest(failures, True, None, FOLDS, one_by_one),
        "in order": in_course_order(failures, simulated, problems),
        "in order, no solution": in_course_order(failures, None, problems),
    }
    cases |= {f"{name}, first fold": cases[name].filter(is_untouched) for name in ("known", "new")}
    table = pl.DataFrame({"problems": name, **scores(hits)} for name, hits in cases.items())
    OUTPUT.mkdir(parents=True, exist_ok=True)
    table.write_csv(OUTPUT / f"{arguments.course.name}.csv")
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=250, fmt_str_lengths=40):
        print(table.transpose(include_header=True, column_names="problems"))
        programs = pl.struct("student", "problem").n_unique() / failures.programs.height
        print(failures.bugs.group_by("category").agg(share_of_programs=programs).sort("category"))
        by_key = failures.bugs.group_by("key").agg(share_of_programs=programs)
        print(by_key.sort("share_of_programs", "key", descending=True).head(5))


if __name__ == "__main__":
    main()
