"""How many wrong programs the suggested tests catch.

python benchmarks/suggest_tests.py COURSE SETTING... [--problem P]... [--show] [--read N]

- cut: each suite is cut to its first two tests, and every verdict is made afresh from those.
- held-out: the same, but the search sees half of the students and the other half is scored.
- untried: the same, but it sees no submission. Without a solution, an accepted program stands in.
- full: the course as it is. --read prints N of the accepted programs that fail, drawn by lot.

A program has slipped through if it passes the two tests, is on record as failing, and does fail
the full suite. Start with an empty PASSCAST_CACHE to measure time.
"""

import argparse
import time
import zlib
from dataclasses import replace
from pathlib import Path
from random import Random

import polars as pl

from passcast import read_course
from passcast.grading import Tester
from passcast.simulation import with_stand_in_solutions
from passcast.suggestions import suggest_tests

KEPT_TESTS = 2


def first_failures(course, tests, codes):
    problem, language = course.problems.select("problem", "language").row(0)
    return Tester(replace(course, tests=tests), problem, language).first_failures(codes)


def passes(course, tests, codes):
    """Whether each program passes all of these tests."""
    if tests.is_empty() or not codes:
        return [True] * len(codes)
    return [failure is None for failure in first_failures(course, tests, codes)]


def as_tests(course, found):
    rows = found.select("problem", "test", "input", "call", "expected", "prints")
    return pl.concat([course.tests.clear(), rows], how="diagonal")


def one_problem(course, problem):
    course = course.where(pl.col("problem") == problem)
    tables = {name: getattr(course, name).filter(problem=problem) for name in ("problems", "tests")}
    return replace(course, **tables)


def cut(course):
    """The course as if it had only ever had two tests, and each program's real verdict."""
    whole, tests = course, course.tests.head(KEPT_TESTS)
    rows = course.attempts.drop_nulls("code").select(
        "student", "problem", "submission", "code", "language", right="passed"
    )
    submissions = rows.drop("right").sample(fraction=1, shuffle=True, seed=0)
    blank = pl.concat([course.submissions.clear(), submissions], how="diagonal")
    course = replace(course, submissions=blank, results=course.results.clear(), tests=tests)
    passed = pl.Series(passes(course, tests, blank["code"].to_list()))
    graded = blank.with_columns(verdict=passed.replace_strict({True: "pass", False: "wrong"}))
    accepted = rows.filter(pl.col("submission").is_in(blank["submission"].filter(passed).to_list()))
    slipped = accepted.filter(~pl.col("right"))
    # Some break a rule that no test can check, such as a ban on the built-in sort.
    unfailing = pl.Series(passes(whole, whole.tests, slipped["code"].to_list()), dtype=pl.Boolean)
    if unfailing.any():
        print(f"left out: {unfailing.sum()} on record as failing that pass the full suite")
    scored = pl.concat([accepted.filter("right"), slipped.filter(~unfailing)])
    return replace(course, submissions=graded), scored


def measure(course, setting):
    """The suggestions, the time that they took, and the scored programs with `caught`."""
    if setting == "full":
        seen = course
        scored = course.attempts.filter("passed").drop_nulls("code").with_columns(right=True)
    else:
        seen, scored = cut(course)
    if setting == "held-out":
        students = course.submissions["student"].unique()
        half = pl.col("student").is_in([s for s in students if zlib.crc32(s.encode()) % 2])
        seen, scored = seen.where(half), scored.filter(~half)
    if setting == "untried":
        solved = with_stand_in_solutions(course, course.students["student"])
        seen = replace(seen.where(pl.lit(False)), problems=solved.problems)
    started = time.perf_counter()
    found = suggest_tests(seen)
    seconds = time.perf_counter() - started
    tests = as_tests(course, found)
    passed = pl.Series(passes(course, tests, scored["code"].to_list()), dtype=pl.Boolean)
    return found, seconds, scored.with_columns(caught=~passed)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("course", type=Path)
    parser.add_argument("settings", nargs="+", choices=["cut", "held-out", "untried", "full"])
    parser.add_argument("--problem", action="append")
    parser.add_argument("--show", action="store_true", help="print the suggested tests")
    parser.add_argument("--read", type=int, default=0, metavar="N")
    options = parser.parse_args()
    course = read_course(options.course)
    for setting in options.settings:
        totals, shown_wrong = [0, 0, 0, 0], []
        for problem in options.problem or course.problems["problem"]:
            found, seconds, scored = measure(one_problem(course, problem), setting)
            wrong, right = scored.filter(~pl.col("right")), scored.filter("right")
            counts = [wrong["caught"].sum(), len(wrong), right["caught"].sum(), len(right)]
            totals = [total + count for total, count in zip(totals, counts, strict=True)]
            print(f"{setting} {problem}: {described(counts)}; {len(found)} tests, {seconds:.1f} s")
            if options.show:
                shown = [pl.coalesce("call", "input"), "expected", "catches", "unlike_tests"]
                print(*found.select(shown).rows(), sep="\n", flush=True)
            shown_wrong += [
                (problem, code, found) for code in right.filter("caught")["code"].unique().sort()
            ]
        print(f"{setting}, in all: {described(totals)}", flush=True)
        if setting == "full":
            for drawn in Random(0).sample(shown_wrong, min(options.read, len(shown_wrong))):
                show_failure(course, *drawn)


def show_failure(course, problem, code, found):
    """An accepted program, with its statement and the first suggested test that it fails."""
    own = one_problem(course, problem)
    tests = as_tests(own, found)
    [failure] = first_failures(own, tests, [code])
    given, expected = (
        tests.filter(test=failure.test).select(pl.coalesce("call", "input"), "expected").row(0)
    )
    print(f"\n=== {problem}: {own.problems['statement'][0]}\n{code}")
    print(f"--- {given} should give {expected}, and gives {failure.actual or failure.message}")


def described(counts):
    caught, slipped, failed, accepted = counts
    first = f"caught {caught} of {slipped} ({caught / slipped:.1%}); " if slipped else ""
    return f"{first}fails {failed} of {accepted} that the full suite accepts"


if __name__ == "__main__":
    main()
