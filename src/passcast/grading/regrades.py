"""Adding results to a course without ever overturning its record. `report` and `fit` do this."""

from dataclasses import dataclass

import polars as pl

from passcast.course import Course
from passcast.course.schema import IS_VISIBLE
from passcast.grading.grades import fresh_results, with_ids
from passcast.grading.record import as_recorded, regraded_results, with_results
from passcast.terms import counted, named, quoted

# A problem's regrade is set aside when it contradicts at least this many recorded outcomes,
FEWEST_DISAGREEMENTS = 3
# and they are this share of the problem's passes or of its failures.
MOST_DISAGREEMENT = 0.2


@dataclass(frozen=True, eq=False)
class Regrade:
    course: Course
    notes: tuple[str, ...] = ()
    """Plain sentences: the rules chosen, what was set aside and why, and what could not be run."""


def regrade(course: Course) -> Regrade:
    """Add results for the submissions that can be run and have none.

    Every submission passes or fails as the course recorded, even after `grade`. Results that
    contradict the record are left out, as are all of a problem's where that happens often.
    """
    earlier = regraded_results(course)
    if earlier.is_empty() and course.submissions["code"].is_null().all():
        return Regrade(course)
    recorded = with_ids(as_recorded(course))
    waiting = ~recorded.submissions["submission"].is_in(course.results["submission"].implode())
    to_run = recorded.submissions.with_columns(code=pl.when(waiting).then("code"))
    found, notes = fresh_results(recorded, to_run)
    fresh = pl.concat([earlier, found]).join(
        recorded.results, on=["submission", "test"], how="anti", maintain_order="left"
    )
    compared = _compared(recorded, fresh)
    set_aside = _often_contradicted(compared)
    left_out = compared.filter(pl.col("problem").is_in(set_aside) | pl.col("differs"))
    notes += _notes(compared, set_aside, recorded)
    if left_out.is_empty() and fresh.equals(earlier):
        return Regrade(course, tuple(notes))
    kept = fresh.join(left_out, on="submission", how="anti", maintain_order="left")
    return Regrade(with_results(recorded, kept), tuple(notes))


def _compared(recorded: Course, fresh: pl.DataFrame) -> pl.DataFrame:
    """For each regraded submission: whether it `passed` on record, and whether ours `differs`.

    A difference is `explained` where the submission may have failed a test that cannot be run.
    """
    fails = pl.col("verdict") != "pass"
    listed = recorded.tests.group_by("problem").len("listed")
    ours = fresh.group_by("submission", maintain_order=True).agg(
        pl.col("test", "verdict", "actual", "message").filter(fails).first(),
        ran=pl.len(),
        broken=pl.col("verdict").is_in(["compile_error", "error"]).all(),
    )
    has_results = pl.col("submission").is_in(recorded.results["submission"].implode())
    passes = pl.col("test").is_null()
    contradicts = pl.when("passed").then(~passes).otherwise(passes & ~has_results)
    # One that earned credit and cannot finish a single test needs something that is not here.
    loses_credit = pl.col("broken") & (pl.col("credit") > 0)
    problems = recorded.submissions.select("submission", "problem")
    outcomes = recorded.attempts.select("submission", "passed", "credit")
    return (
        ours.join(problems, on="submission", maintain_order="left")
        .join(outcomes, on="submission", how="left", maintain_order="left")
        .join(listed, on="problem", how="left", maintain_order="left")
        .with_columns(
            differs=pl.col("passed").is_not_null() & (contradicts | loses_credit),
            explained=passes & (pl.col("ran") < pl.col("listed").fill_null(0)),
        )
    )


def _often_contradicted(compared: pl.DataFrame) -> list[str]:
    disagrees = pl.col("differs") & ~pl.col("explained")
    return (
        compared.drop_nulls("passed")
        .group_by("problem", "passed", maintain_order=True)
        .agg(count=disagrees.sum(), share=disagrees.mean())
        .filter(pl.col("count") >= FEWEST_DISAGREEMENTS, pl.col("share") >= MOST_DISAGREEMENT)
        .get_column("problem")
        .unique(maintain_order=True)
        .to_list()
    )


def _notes(compared: pl.DataFrame, set_aside: list[str], course: Course) -> list[str]:
    disagreeing = compared.filter("differs", ~pl.col("explained"))
    notes = []
    for problem in set_aside:
        own = disagreeing.filter(problem=problem)
        outcomes = compared.filter(problem=problem)["passed"]
        notes.append(
            f"Running the tests of problem {problem} contradicts the record for {own.height:,} of "
            f"{counted(outcomes.count(), 'submission')}, so those results were set aside and the "
            f"record stands. {_example(own, course)}"
        )
    if not (rest := disagreeing.filter(~pl.col("problem").is_in(set_aside))).is_empty():
        notes.append(
            f"Running the tests contradicts the record for {counted(rest.height, 'submission')} to "
            f"{named(rest['problem'], 'problem')}, where the record stands. "
            + _example(rest, course)
        )
    return notes


def _example(disagreeing: pl.DataFrame, course: Course) -> str:
    """It names no student, and says nothing about a hidden test."""
    tests = course.tests.select(
        "problem", "test", "hidden", expected=pl.coalesce("expected", "prints")
    )
    row = (
        disagreeing.join(tests, on=["problem", "test"], how="left", maintain_order="left")
        .sort(pl.col("test").is_null(), ~IS_VISIBLE, maintain_order=True)
        .row(0, named=True)
    )
    if row["test"] is None:
        return "For example, one that is recorded as failing passes every test here."
    start = (
        f"For example, one that {'is recorded as passing' if row['passed'] else 'earned credit'}"
    )
    if row["hidden"]:
        return f"{start} fails a hidden test here."
    if row["verdict"] == "wrong" and row["expected"] is not None:
        actual, expected = quoted(row["actual"]), quoted(row["expected"])
        return f"{start} gives {actual} here, where test {row['test']} expects {expected}."
    return f"{start} fails test {row['test']} here with {quoted(row['message'] or row['verdict'])}."
