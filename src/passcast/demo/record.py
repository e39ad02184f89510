"""Runs every program of the demo in the sandbox. Run this module after changing a problem."""

import polars as pl

from passcast.course import write_table
from passcast.demo.course import FAILURES, demo_course
from passcast.demo.exercises import all_drafts
from passcast.grading import run_programs


def find_failures() -> pl.DataFrame:
    """program, test, verdict, actual and message, for each test that a program fails."""
    drafts = all_drafts()
    programs = pl.DataFrame([{"problem": draft.problem, "code": draft.code} for draft in drafts])
    failures = run_programs(demo_course(1), programs).filter(pl.col("verdict") != "pass")
    names = pl.Series([draft.name for draft in drafts])
    return failures.drop("problem").with_columns(
        program=names.gather(failures["program"]),
        message=pl.col("message").str.replace(r" \(line \d+\)$", ""),  # a comment would shift it
    )


if __name__ == "__main__":
    write_table(find_failures(), FAILURES)
