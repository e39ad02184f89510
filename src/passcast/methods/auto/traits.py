"""Traits: what the catalogue says of a problem or a test before anyone has tried it."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from passcast.course import Course
from passcast.course.ids import problem_rows, rows_of
from passcast.methods.auto.arrays import Floats, Ints, with_default_row
from passcast.syntax import Language, parse, tokens, variables, with_languages


class Prior(NamedTuple):
    """The normal prior of one weight in a regression on `ProblemTraits.design`.

    A course has few problems, so the prior decides much. The mean is in log odds of success.
    """

    mean: float
    precision: float


PER_DEVIATION = {
    "difficulty": Prior(-0.3, 10),
    "log_statement_length": Prior(0, 10),  # a longer one may ask for more, or just explain more
    "log_concepts": Prior(0, 10),
    "log_tests": Prior(0, 10),
    "log_place_in_course": Prior(0, 10),
    "log_place_in_assignment": Prior(0, 10),
}
"""The traits whose weight is for one standard deviation among the course's problems."""
PER_DOUBLING = {
    "log_solution_tokens": Prior(-0.1, 40),
    "log_variable_uses": Prior(-0.1, 40),
    "log_output_words": Prior(-0.1, 80),
}
"""Those whose weight is for twice as many. Each thing counted is one more chance to slip."""
TRAIT_PRIORS = PER_DEVIATION | PER_DOUBLING
INTERCEPT_PRIOR = Prior(0, 0.5)
SQUARED_DIFFICULTY_PRIOR = Prior(0, 10)
CONCEPT_PRIOR = Prior(0, 20)
ASSIGNMENT_PRIOR = Prior(0, 10)
MOST_ASSIGNMENTS = 24
"""So many of the latest assignments each get a weight of their own."""
LONGEST_SOLUTION = 50_000
"""So many characters of a solution are read."""
MOST_UNITS = 4
"""A trait counts as no further than this from the course's mean."""
SERIES_SPACING = 10**7
"""How far apart two series of problems lie in `ProblemTraits.place`."""


@dataclass(frozen=True)
class ProblemTraits:
    """One row per row of `Course.problems`, and a last one for a problem that is not listed."""

    numbers: Floats
    """problem, numeric trait: centred, in the units of `TRAIT_PRIORS`, and 0 where unknown."""
    difficulty: Floats
    """The difficulty that the course states, which is also a column of `numbers`."""
    concepts: Floats
    """problem, concept: 0 or 1."""
    assignments: Floats
    """problem, assignment with a weight of its own: 0 or 1."""
    assignment: Ints
    """Its number; -1 for none."""
    place: Ints
    """Its position on one line that holds all problems, where neighbours differ by 1."""

    @cached_property
    def design(self) -> Floats:
        """The inputs of a regression on the catalogue. The first is the intercept."""
        ones = np.ones(len(self.numbers))
        return np.column_stack([ones, self.numbers, self.concepts, self.assignments])

    @cached_property
    def priors(self) -> Floats:
        """The means and the precisions of the weights of `design`, for a fit."""
        of_numbers = [*TRAIT_PRIORS.values(), SQUARED_DIFFICULTY_PRIOR]
        of_concepts = [CONCEPT_PRIOR] * self.concepts.shape[1]
        of_assignments = [ASSIGNMENT_PRIOR] * self.assignments.shape[1]
        return np.array([INTERCEPT_PRIOR, *of_numbers, *of_concepts, *of_assignments]).T


@dataclass(frozen=True)
class TraitEncoder:
    """Gives any course's problems the traits, scales, concepts and assignments of a fitted one."""

    names: list[str]
    centre: Floats
    scale: Floats
    """0 for a trait that the fitted course has no measure of."""
    concepts: list[str]
    assignments: list[str]

    @staticmethod
    def fit(course: Course, most_concepts: int) -> "TraitEncoder":
        counts = course.concepts.group_by("concept").len().filter(pl.col("len") > 1)
        common = counts.sort("len", "concept", descending=True).head(most_concepts)["concept"]
        tried = course.problems.join(course.steps, on="problem", how="semi", maintain_order="left")
        assignments = tried["assignment"].drop_nulls().unique(maintain_order=True)

        traits = _problem_traits(course).select(*TRAIT_PRIORS)
        centre = traits.mean().fill_null(0).to_numpy()[0]
        doubling = pl.when(pl.col(*PER_DOUBLING).is_not_null().any()).then(np.log(2))
        units = traits.select(pl.col(*PER_DEVIATION).std(), doubling.name.keep())
        unit = units.fill_null(0).to_numpy()[0]
        return TraitEncoder(
            names=traits.columns,
            centre=centre,
            scale=np.divide(1, unit, out=np.zeros(len(unit)), where=unit > 1e-9),
            concepts=common.to_list(),
            assignments=assignments.tail(MOST_ASSIGNMENTS).to_list(),
        )

    def encode(self, course: Course) -> ProblemTraits:
        raw = _problem_traits(course).select(self.names).to_numpy()
        numbers = np.nan_to_num((raw - self.centre) * self.scale)
        numbers = with_default_row(numbers.clip(-MOST_UNITS, MOST_UNITS))
        difficulty = numbers[:, self.names.index("difficulty")]
        # A stated scale need not be linear in log odds, so it also gets a centred square.
        squared_difficulty = np.where(difficulty != 0, (difficulty**2 - 1) / 2, 0)

        assignment = course.problems["assignment"].rank("dense").cast(pl.Int64).fill_null(-1)
        assigned = course.problems.select("problem", "assignment").drop_nulls()
        return ProblemTraits(
            numbers=np.column_stack([numbers, squared_difficulty]),
            difficulty=difficulty,
            concepts=_indicators(course, course.concepts, self.concepts),
            assignments=_indicators(course, assigned, self.assignments),
            assignment=np.append(assignment.to_numpy(), -1),
            place=np.append(_places(course), -SERIES_SPACING),
        )


def traits_of_tests(course: Course) -> pl.DataFrame:
    """For each row of `Course.tests`, how it differs from the mean of its problem's tests."""
    given = pl.coalesce("input", "call")
    expected = pl.col("expected").str.strip_chars().str.to_lowercase()
    values = given.str.extract_all(r"-?\w+")
    numbers = given.str.extract_all(r"-?\d+").list.eval(pl.element().cast(pl.Float64))
    traits = course.tests.select(
        "problem",
        hidden=pl.col("hidden"),
        place=(pl.int_range(pl.len()) / pl.len()).over("problem"),
        is_first=(pl.int_range(pl.len()) == 0).over("problem"),
        log_input_length=given.str.len_chars().log1p(),
        has_empty_value=given.str.contains(r"""^\s*$|""|''|\[\s*\]\s*(,|$)|\{\s*\}"""),
        has_negative=numbers.list.min() < 0,
        has_zero=numbers.list.contains(0.0),
        share_repeated=1 - values.list.n_unique() / values.list.len().clip(1),
        is_unsorted=numbers != numbers.list.sort(),
        expects_true=expected == "true",
        expects_nothing=expected.is_in(["false", "0", "", '""', "''", "[]", "none", "null"]),
        share_expecting_same=pl.len().over("problem", expected) / pl.len().over("problem"),
        log_expected_length=expected.str.len_chars().log1p(),
    )
    trait = pl.exclude("problem").cast(pl.Float64)
    return traits.select(trait - trait.mean().over("problem")).fill_null(0)


def _indicators(course: Course, pairs: pl.DataFrame, labels: list[str]) -> Floats:
    """problem, label: 1 for each of the pairs of a problem and a label."""
    problem, label = pairs.get_columns()
    table = np.zeros((course.problems.height + 1, len(labels) + 1))  # last: any other label
    column = rows_of(label, pl.Series(labels, dtype=pl.String))
    table[problem_rows(course, problem), column] = 1
    return table[:, :-1]


def _problem_traits(course: Course) -> pl.DataFrame:
    words = pl.col("expected").str.count_matches(r"\S+")
    tests = course.tests.group_by("problem").agg(tests=pl.len(), output_words=words.mean())
    in_assignment = pl.when(pl.col("assignment").is_not_null())
    row = pl.int_range(pl.len())
    return (
        course.problems.select(
            "problem", "assignment", "difficulty", "statement", "solution", "concepts", "entry"
        )
        .join(tests, on="problem", how="left", maintain_order="left")
        .join(_solution_sizes(course), on="problem", how="left", maintain_order="left")
        .select(
            "difficulty",
            log_solution_tokens=pl.col("tokens").log1p(),
            log_variable_uses=pl.col("variable_uses").log1p(),
            log_output_words=pl.when(pl.col("entry").is_null()).then("output_words").log1p(),
            log_statement_length=pl.col("statement").str.len_chars().log1p(),
            log_solution_length=pl.col("solution").str.len_chars().log1p(),  # for older models
            log_concepts=pl.col("concepts").str.count_matches(";").log1p(),
            log_tests=pl.col("tests").log1p(),
            log_place_in_course=in_assignment.then(row.log1p()),
            log_place_in_assignment=in_assignment.then(row.log1p().over("assignment")),
        )
        .cast(pl.Float64)
    )


def _solution_sizes(course: Course) -> pl.DataFrame:
    """problem, tokens and variable_uses, for each solution that is not blank."""
    code = pl.col("solution").str.head(LONGEST_SOLUTION)
    solutions = course.problems.filter(code.str.contains(r"\S")).select("problem", code=code)
    sizes = [
        (problem, *_size_of(text, language))
        for problem, text, language in with_languages(solutions, course).rows()
    ]
    schema = {"problem": pl.String, "tokens": pl.Int64, "variable_uses": pl.Int64}
    return pl.DataFrame(sizes, schema, orient="row")


@lru_cache(maxsize=20_000)
def _size_of(code: str, language: Language | None) -> tuple[int, int | None]:
    """Neither count depends on layout, comments or the length of names."""
    uses = len(variables(parse(code, language))) if language else None
    return len(tokens(code, language)), uses


def _places(course: Course) -> Ints:
    """In an assignment, a problem's place is its row.

    Elsewhere rows come in no order, but ids such as 1234A and 1234B, or p17 and p18, form a series.
    """
    problem = pl.col("problem").str.to_lowercase()
    lettered = problem.str.extract_groups(r"^(?<series>.*\d)[-_/ ]?(?<index>[a-z])\d?$").struct
    numbered = problem.str.extract_groups(r"^(?<series>.*?)(?<index>[0-9]{1,6})$").struct
    series = pl.coalesce(lettered["series"], numbered["series"], problem + "$")
    index = pl.coalesce(
        lettered["index"].str.to_integer(base=36), numbered["index"].str.to_integer(), 0
    )
    in_series = series.rank("dense").cast(pl.Int64) * SERIES_SPACING + index
    place = pl.when(pl.col("assignment").is_null()).then(in_series)
    return course.problems.select(place.otherwise(pl.int_range(pl.len()))).to_series().to_numpy()
