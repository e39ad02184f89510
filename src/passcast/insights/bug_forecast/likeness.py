"""How alike two problems are, by the catalogue alone. Alike problems draw alike bugs."""

import re
from collections import Counter

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from passcast.course import Course
from passcast.course.ids import rows_of

STATEMENT_WEIGHT, INPUT_WEIGHT = 6.0, 3.0
"""What the same words, and the same kinds of input, add to the log of a problem's weight."""
KINDS_OF_VALUE = re.compile(
    r"""(?P<text>"[^"]*"|'[^']*')|(?P<list>\{[^}]*\}|\[[^\]]+\])"""
    r"|(?P<truth>\b(?i:true|false)\b)|(?P<number>\b\d+(?:\.\d+)?)"
)
LONGEST_INPUT = 2000
"""So many characters of a test are read."""


class Likeness:
    """Compares the words of statements, and the kinds of value that the first test passes in."""

    def __init__(self, course: Course) -> None:
        self._problems = course.problems["problem"]
        text = pl.concat_str("title", "statement", separator=" ", ignore_nulls=True)
        words = course.problems.select(text.str.to_lowercase().str.extract_all(r"\w+")).to_series()
        first_tests = course.tests.unique("problem", keep="first")
        inputs = dict(first_tests.select("problem", pl.coalesce("input", "call")).rows())
        kinds = [_kinds_of_value(inputs.get(problem) or "") for problem in self._problems]
        self._words = _unit_rows(words.to_list(), by_rarity=True)
        self._kinds = _unit_rows(kinds, by_rarity=False)

    def weights(self, problems: pl.Series, others: pl.Series) -> pl.DataFrame:
        """problem, other and `likeness`, a positive weight, for each pair of different problems."""
        rows, columns = rows_of(problems, self._problems), rows_of(others, self._problems)
        words, kinds = (table[rows] @ table[columns].T for table in (self._words, self._kinds))
        likeness = np.exp((STATEMENT_WEIGHT * words + INPUT_WEIGHT * kinds).toarray())
        pairs = problems.to_frame("problem").join(
            others.to_frame("other"), how="cross", maintain_order="left_right"
        )
        return pairs.with_columns(likeness=likeness.ravel()).filter(
            pl.col("problem") != pl.col("other")
        )


def _kinds_of_value(text: str) -> list[str]:
    """Such as `number` and `several number` for "1, 2"."""
    counts = Counter(str(it.lastgroup) for it in KINDS_OF_VALUE.finditer(text[:LONGEST_INPUT]))
    return [*counts, *(f"several {kind}" for kind, count in counts.items() if count > 1)]


def _unit_rows(features: list[list[str]], by_rarity: bool) -> csr_array:
    """A row of length 1 for each list, so that products are cosines, and a last one of zeros."""
    cells = (
        pl.DataFrame({"feature": features}, {"feature": pl.List(pl.String)})
        .with_row_index("row")
        .explode("feature")
        .drop_nulls()
        .unique(maintain_order=True)
    )
    rarity = (len(features) / pl.len().over("feature")).log()
    cells = cells.with_columns(value=rarity if by_rarity else pl.lit(1.0)).select(
        (pl.col("value") / (pl.col("value") ** 2).sum().over("row").sqrt()).fill_nan(0),
        "row",
        column=pl.col("feature").rank("dense") - 1,
    )
    value, row, column = (series.to_numpy() for series in cells)
    return csr_array((value, (row, column)), shape=(len(features) + 1, cells["column"].n_unique()))
