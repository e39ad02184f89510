"""The first programs written for one problem in one language, and the choice among them."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from scipy.sparse import csr_array

from passcast.methods.programs.habits import Habits, blend, habits_of, restyle
from passcast.syntax import Language, structure
from passcast.syntax.codebleu_parts import ngrams, profile

Floats = NDArray[np.float64]
Chances = Mapping[str | None, float]
"""The chance of passing each test, and under None the problem as a whole."""

RECALL_WEIGHT = 0.6
"""Of recall against precision. CodeBLEU rewards padding; this keeps programs to a real length."""
OUTCOME_WEIGHT = 2.0
"""How strongly the forecast outcomes say which programs the student's will resemble."""
AGREEMENT_WEIGHT = 0.1
"""The worth of passing and failing as forecast, in units of similarity."""
FAILED_TEST_WEIGHT = 1.35
"""For a failing program: the worth of failing a test that the student fails, where passing one
that they pass is worth 1. More finds more of the failed tests, and agrees on fewer tests."""
FAILING_AFFINITY = 0.5
"""The weight of affinity among the failing programs, which are too few to bear all of it."""


class ShelvedProgram(BaseModel):
    code: str
    author: int = 0
    """A number that joins one author's programs across problems, and tells nothing else."""
    passed: bool = True
    tests: dict[str, bool] = {}
    weight: float = Field(default=1.0, exclude=True)
    """Simulated attempts, which are never saved, are not all equally likely."""


class Shelf(BaseModel):
    language: Language
    programs: list[ShelvedProgram]

    @cached_property
    def authors(self) -> list[int]:
        return [program.author for program in self.programs]

    @cached_property
    def habits(self) -> Habits:
        """The mean habits of the authors."""
        share = 1 / len(self.programs)
        return blend((share, habits_of(program.code, self.language)) for program in self.programs)

    def renamed(self, old: str | None, new: str | None) -> "Shelf":
        """The shelf with another name for the function that the tests call."""
        if old is None or new is None:
            return self
        word = re.compile(rf"\b{re.escape(old)}\b")
        programs = [
            p.model_copy(update={"code": new.join(word.split(p.code))}) for p in self.programs
        ]
        return Shelf(language=self.language, programs=programs)

    def resemblance(self, code: str) -> Floats:
        """How much more like each program this one is than is usual, in standard deviations."""
        columns, vectors, usual = self._index
        own = [columns[gram] for gram in _phrases(code, self.language) if gram in columns]
        likeness = vectors[:, own].sum(axis=1)
        excess = likeness / (likeness.mean() or 1) - usual
        return np.asarray(((excess - excess.mean()) / (excess.std() + 1e-6)).clip(-3, 3))

    def choose(self, affinity: Floats, chances: Chances) -> str:
        """The program with the highest expected similarity and agreement (minimum Bayes risk).

        The student's program is taken to be like each one here with a weight of exp(affinity),
        times how much likelier its outcomes are for this student than for the class.
        """
        evidence, agreement = self._fit_of_outcomes(chances)
        weights = np.exp(affinity + OUTCOME_WEIGHT * evidence)
        worth = self._similarity @ weights / weights.sum() + AGREEMENT_WEIGHT * agreement
        return self.programs[int(worth.round(9).argmax())].code

    def choose_failing(self, affinity: Floats, chances: Chances) -> str | None:
        """The same choice, given that the student fails. None if no program here fails.

        What counts most is failing the tests that they would fail, and passing the others.
        """
        failing = np.flatnonzero([not program.passed for program in self.programs])
        if not failing.size:
            return None
        priors = np.array([program.weight for program in self.programs])
        weights = (priors * np.exp(FAILING_AFFINITY * affinity))[failing]
        similarity = self._similarity[np.ix_(failing, failing)] @ weights / weights.sum()
        worth = similarity + self._agreement_given_failure(failing, weights, chances)
        return self.programs[int(failing[worth.round(9).argmax()])].code

    def _agreement_given_failure(
        self, failing: NDArray[np.intp], weights: Floats, chances: Chances
    ) -> Floats:
        """The weighted share of tests on which each of these programs would match the student's.

        A test's `risk` is P(test fails | submission fails), by the forecast or else these programs.
        """
        (whole, *tests), outcomes = self._outcomes
        passes, fails = outcomes[failing, 1:] == 1, outcomes[failing, 1:] == 0
        chances_of_failing = 1 - np.array([chances.get(item, np.nan) for item in (whole, *tests)])
        forecast = (chances_of_failing[1:] / chances_of_failing[0].clip(1e-9)).clip(0, 1)
        risk = np.where(np.isnan(forecast), weights @ fails / weights.sum(), forecast)
        worth = FAILED_TEST_WEIGHT * (fails @ risk) + passes @ (1 - risk)
        return np.asarray(worth / max(len(tests), 1))

    def _fit_of_outcomes(self, chances: Chances) -> tuple[Floats, Floats]:
        """Each program's mean log ratio of the student's chance to the class's, and mean chance."""
        items, outcomes = self._outcomes
        forecast = np.array([chances.get(item, np.nan) for item in items]).clip(0.01, 0.99)
        known = ~np.isnan(outcomes + forecast)
        usual = (np.nansum(outcomes, axis=0) + 1) / ((~np.isnan(outcomes)).sum(axis=0) + 2)
        own, common = (np.where(outcomes == 1, rate, 1 - rate) for rate in (forecast, usual))
        count = known.sum(axis=1).clip(1)
        return np.log(own / common).sum(1, where=known) / count, own.sum(1, where=known) / count

    @cached_property
    def _outcomes(self) -> tuple[list[str | None], Floats]:
        rows: list[dict[Any, bool]] = [{None: p.passed, **p.tests} for p in self.programs]
        items = list(dict.fromkeys(item for row in rows for item in row))
        return items, np.array([[row.get(item, np.nan) for item in items] for row in rows], float)

    @cached_property
    def _similarity(self) -> Floats:
        """[forecast, real]: F-scores of CodeBLEU's features, with all programs in one style."""
        styled = [restyle(program.code, self.language, self.habits) for program in self.programs]
        distinct = {code: profile(code, self.language) for code in set(styled)}
        profiles = [distinct[code] for code in styled]
        words = [_f_scores(bags) for bags in zip(*(p.ngrams for p in profiles), strict=True)]
        subtrees = _f_scores([p.subtrees for p in profiles])
        flows = _f_scores([p.flows for p in profiles])
        return np.asarray(np.mean(words, axis=0) / 2 + subtrees / 4 + flows / 4)

    @cached_property
    def _index(self) -> tuple[dict[Hashable, int], csr_array, Floats]:
        """Each phrase's column, the programs as tf-idf rows, and each one's usual likeness."""
        columns, present = _incidence(_phrases(p.code, self.language) for p in self.programs)
        rarity = np.log((len(self.programs) + 1) / present.sum(axis=0)) ** 2
        vectors = csr_array(present * rarity / np.sqrt(present @ rarity)[:, None])
        from_others = vectors @ (present.sum(axis=0) - 1)
        return columns, vectors, from_others / (from_others.mean() or 1)


def _phrases(code: str, language: Language) -> list[Hashable]:
    words = structure(code, language)
    return [*ngrams(words, 1), *ngrams(words, 2), *ngrams(words, 4)]


def _f_scores(bags: Sequence[Counter[Any]]) -> Floats:
    # A feature's k-th copy has a column of its own, so a dot product counts what two bags share.
    _, copies = _incidence(
        [(x, k) for x, count in bag.items() for k in range(count)] for bag in bags
    )
    shared = (copies @ copies.T).toarray()
    sizes = shared.diagonal()
    mean_sizes = np.add.outer((1 - RECALL_WEIGHT) * sizes, RECALL_WEIGHT * sizes)
    return np.asarray(shared / mean_sizes.clip(1))


def _incidence(rows: Iterable[Iterable[Hashable]]) -> tuple[dict[Hashable, int], csr_array]:
    columns: dict[Hashable, int] = {}
    cells = [[columns.setdefault(feature, len(columns)) for feature in row] for row in rows]
    starts = np.cumsum([0, *map(len, cells)])
    indices = np.array([column for row in cells for column in row], dtype=np.int64)
    matrix = csr_array((np.ones(len(indices)), indices, starts), shape=(len(cells), len(columns)))
    return columns, matrix
