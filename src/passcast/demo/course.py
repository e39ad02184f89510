"""The simulated course: last term's class, and this term's with one lab still to come."""

from datetime import UTC, datetime, timedelta
from random import Random

import polars as pl

from passcast.course import Course, make_course, read_table
from passcast.demo.exercises import FOLDER, catalogue
from passcast.demo.students import Student

FAILURES = FOLDER / "failures.csv"
"""The tests that each program fails, recorded by `python -m passcast.demo.record`."""
COHORTS = {
    "simulated-last-term": datetime(2025, 9, 8, tzinfo=UTC),
    "simulated-this-term": datetime(2026, 2, 2, tzinfo=UTC),
}
GROUPS = ("section-a", "section-b", "section-c")


def demo_course(students: int = 60, earlier: int | None = None, seed: int = 0) -> Course:
    """A simulated class of `students`, after a cohort of `earlier` (by default as many)."""
    problems, tests = catalogue()
    labs = problems["assignment"].unique(maintain_order=True).to_list()
    last_term, this_term = COHORTS.items()
    terms = [(*last_term, labs)] * (students if earlier is None else earlier)
    terms += [(*this_term, labs[:-1])] * students
    roster, log = [], []
    for number, (cohort, begins, assignments) in enumerate(terms, start=1):
        label, student = f"sim-{number:03}", Student(Random(f"{seed} {number}"))
        roster.append((label, f"Simulated student {number:03}", cohort, GROUPS[number % 3]))
        for week, assignment in enumerate(assignments):
            for time, draft in student.work(assignment, begins + timedelta(weeks=2 * week)):
                log.append((label, draft.problem, time, student.style.write(draft), draft.name))
    submissions = (
        pl.DataFrame(log, schema=["student", "problem", "time", "code", "program"], orient="row")
        .sort("time", "student")
        .with_columns(submission=pl.format("s{}", pl.int_range(1, pl.len() + 1)))
    )
    results = (
        submissions.join(tests, on="problem", maintain_order="left_right")
        .join(read_table(FAILURES), on=["program", "test"], how="left", maintain_order="left")
        .select("submission", "test", pl.col("verdict").fill_null("pass"), "actual", "message")
    )
    return make_course(
        submissions.drop("program"),
        results=results,
        students=pl.DataFrame(roster, schema=["student", "name", "cohort", "group"], orient="row"),
        problems=problems,
        tests=tests,
    )
