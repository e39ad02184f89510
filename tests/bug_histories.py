"""Classes whose bugs are given, so that nothing has to be repaired."""

import numpy as np
import polars as pl

from passcast import make_course

CATEGORIES = {"vague": "unclear", "15 for 16": "change", "no semicolon": "compile"}


def diagnosed(histories, **tables):
    """A course and its diagnoses, from {student: {problem: their bug's key, or None to pass}}."""
    rows = [
        (student, problem, key or "right", "wrong" if key else "pass")
        for student, history in histories.items()
        for problem, key in history.items()
    ]
    table = pl.DataFrame(rows, ["student", "problem", "code", "verdict"], orient="row")
    category = pl.col("code").replace_strict(CATEGORIES, default="mistake")
    diagnoses = table.filter(verdict="wrong").with_columns(
        key="code", heading="code", category=category
    )
    return make_course(table, **tables), diagnoses


def random_class(habit, seed=0):
    """Everyone fails six problems, with their own one of 12 bugs in a share `habit` of them."""
    random = np.random.default_rng(seed)
    return {
        f"s{number}": {
            f"p{problem}": f"bug {number % 12 if random.random() < habit else random.integers(12)}"
            for problem in range(6)
        }
        for number in range(60)
    }
