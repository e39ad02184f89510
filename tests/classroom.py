"""Small simulated courses for tests."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from passcast.course import make_course

CONCEPTS = ["loops", "strings", "math", "recursion", "sortings"]
TESTS = ["t0", "t1", "t2"]


def program(wrong_on):
    """A Python function that returns its argument, except for the tests that it gets wrong."""
    lines = [f"    if x == {TESTS.index(test)}:\n        return -1\n" for test in wrong_on]
    return f"def echo(x):\n{''.join(lines)}    return x\n"


def course_of(histories, problems=12, concepts_each=1):
    """A course from {student: [(problem number, the tests failed), ...]}, a pair a submission."""
    start = datetime(2026, 1, 5, tzinfo=UTC)
    submissions, results = [], []
    for student, history in histories.items():
        for index, (problem, failed) in enumerate(history):
            key = f"{student}/{index}"
            when = start + timedelta(hours=index)
            submissions.append((student, f"p{problem}", key, when, program(failed)))
            results += [(key, test, "wrong" if test in failed else "pass") for test in TESTS]
    catalogue = [
        {
            "problem": f"p{number}",
            "assignment": f"lab{number // 4}",
            "statement": f"Return x, task {number}.",
            "concepts": ";".join(CONCEPTS[(number + k) % 5] for k in range(concepts_each)),
            "language": "python",
            "entry": "echo",
        }
        for number in range(problems)
    ]
    tests = [
        {"problem": row["problem"], "test": test, "input": str(value), "expected": str(value)}
        for row in catalogue
        for value, test in enumerate(TESTS)
    ]
    columns = ["student", "problem", "submission", "time", "code"]
    return make_course(
        pl.DataFrame(submissions, schema=columns, orient="row"),
        results=pl.DataFrame(results, schema=["submission", "test", "verdict"], orient="row"),
        problems=pl.DataFrame(catalogue),
        tests=pl.DataFrame(tests),
    )


def histories(students=60, problems=12, ability_spread=2.0, seed=0):
    """Each student takes every problem in order, and retries about half of their failures."""
    random = np.random.default_rng(seed)
    made = {}
    for number in range(students):
        chance = 1 / (1 + np.exp(-ability_spread * random.normal()))
        history = made[f"{number:03}"] = []
        for problem in range(problems):
            for _ in range(3):
                failed = [] if random.random() < chance else TESTS[random.choice([0, 0, 0, 1]) :]
                history.append((problem, failed))
                if not failed or random.random() < 0.5:
                    break
    return made


def classroom(students=60, problems=12, ability_spread=2.0, concepts_each=1, seed=0):
    return course_of(histories(students, problems, ability_spread, seed), problems, concepts_each)
