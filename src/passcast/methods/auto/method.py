"""`auto`: a Rasch forecast, corrected by what else the history shows.

A *step* is a student's run of attempts at one problem. A *query* asks how a student will do on a
problem, or on one of its tests, given some of their earlier steps. The two *targets* are whether
the step's first attempt `passed`, and whether any attempt `solved` the problem.

The modules, in the order in which data passes through them:

signals, style   each step as numbers: outcome, attempts, verdict, times and the look of its code
timeline         those numbers for a whole course, and the queries about it, as arrays
traits           what the catalogue says of each problem and test
profiles         the signals that each problem draws from an average student, fitted by `effects`
features         how a student's signals differed from those, over recent and similar steps
examples         training rows of those features, each from profiles that never saw its student
problem_model    the chances of passing and of solving: `ridge`, `discrimination`, `perceptron`s
per_test_model   shares the chance of failure out among the tests
new_tests        adds what simulated attempts say of a test that nobody has tried
state            saves and loads all that is learned
"""

from dataclasses import dataclass
from pathlib import Path
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from threadpoolctl import ThreadpoolController

from passcast.course import Course
from passcast.course.catalogue import Catalogue
from passcast.course.ids import rows_of
from passcast.logistic import sigmoid
from passcast.methods.auto.arrays import Ints
from passcast.methods.auto.config import AutoConfig
from passcast.methods.auto.examples import ExampleBuilder
from passcast.methods.auto.features import History, StepResiduals, feature_names, feature_table
from passcast.methods.auto.new_tests import Experience, TestLogOdds
from passcast.methods.auto.per_test_model import PerTestModel, keys_of_tests
from passcast.methods.auto.problem_model import ProblemModel
from passcast.methods.auto.profiles import ProfileModel, Profiles, fit_profiles
from passcast.methods.auto.signals import PASSED, SOLVED, TARGETS
from passcast.methods.auto.state import State
from passcast.methods.auto.timeline import QuerySpans, Timeline
from passcast.methods.auto.traits import ProblemTraits, TraitEncoder
from passcast.methods.interface import Method, Probabilities
from passcast.methods.programs import ProgramBank
from passcast.methods.queries import with_tests

# The matrices are small: threads serve better across folds than inside a product.
_BLAS = ThreadpoolController().select(user_api="blas")
_TIMELINES: WeakKeyDictionary[Course, Timeline] = WeakKeyDictionary()


@dataclass(frozen=True)
class _EncodedCatalogue:
    """One catalogue as the model sees it. Each array has a last row for an unlisted id."""

    catalogue: Catalogue
    traits: ProblemTraits
    fitted_rows: Ints
    """Each problem's row in the fit."""
    profiles: Profiles
    test_keys: pl.Series
    test_log_odds: TestLogOdds


class Auto(Method[AutoConfig]):
    """An unknown problem is forecast from its traits, and its tests by simulated attempts too.

    A student without history is forecast as the fitted students were on their first step.
    """

    config_class = AutoConfig
    writes_code = True
    fits_both_targets = True
    fits_quickly = True
    _latest_catalogue: _EncodedCatalogue | None = None

    def fit(self, course: Course) -> None:
        config, timeline = self.config, _timeline(course)
        encoder = TraitEncoder.fit(course, config.most_concepts)
        traits = encoder.encode(course)
        with _BLAS.limit(limits=1):
            profile_model, _ = fit_profiles(timeline, traits, config)
            names = self._feature_names(timeline, traits, profile_model)
            examples = ExampleBuilder(course, timeline, traits, names, config).build()
            # The order matters: the first fit standardises the features in place for the second.
            problem_model = ProblemModel.fit(
                names, examples, timeline, len(profile_model.fitted), config
            )
            per_test_model = PerTestModel.fit(course, examples, config)
        problems = course.problems["problem"].to_list()
        experience = Experience.of(course, config)
        self.state = State(
            problems, encoder, profile_model, problem_model, per_test_model, experience
        )
        self._latest_catalogue = None
        if config.code:
            self.programs = ProgramBank.fit(course)

    def forecast(self, course: Course, queries: pl.DataFrame) -> Probabilities:
        return self._chances(course, queries, PASSED if self.target == "first" else SOLVED)

    def forecast_code(self, course: Course, queries: pl.DataFrame) -> list[str]:
        return self.forecast_programs(course, queries)["code"].to_list()

    def forecast_programs(self, course: Course, queries: pl.DataFrame) -> pl.DataFrame:
        items = with_tests(course, queries.unique(maintain_order=True))
        chances = items.with_columns(probability=self._chances(course, items, PASSED))
        return self.programs.forecast(course, queries, chances, self.state.experience.mistakes)

    def fitted_levels(self) -> pl.DataFrame | None:
        if (levels := self.state.profile_model.levels) is None:
            return None
        information, miss = levels[:-1].T  # the last row is for a problem that is not listed
        table = {"problem": self.state.problems, "information": information, "miss": miss}
        return pl.DataFrame(table).filter(pl.col("information") > 0)

    def save(self, folder: Path) -> None:
        self.state.save(folder)
        if self.config.code:
            self.programs.save(folder)

    def load(self, folder: Path) -> None:
        self.state = State.load(folder, self.config.test_prior_failures)
        if self.config.code:
            self.programs = ProgramBank.load(folder)

    def _feature_names(
        self, timeline: Timeline, traits: ProblemTraits, model: ProfileModel
    ) -> list[str]:
        """Found by computing the features of no queries."""
        nothing = np.empty(0, np.int64)
        steps = StepResiduals(
            timeline[0:0], traits, model, model.fitted, self.config.ability_precision
        )
        history = History(steps, QuerySpans(nothing, nothing, nothing), model.fitted[nothing])
        return feature_names(history, self.config.without_features)

    def _chances(self, course: Course, queries: pl.DataFrame, target: int) -> Probabilities:
        """A query for a whole problem gets the chance of `target`, and one for a test its own."""
        encoded = self._encoded(course)
        # A run of rows that differ only in their test needs just one forecast of the problem.
        run_ids = queries.select(pl.struct("student", "problem", "seen").rle_id()).to_series()
        run = run_ids.to_numpy().astype(np.int64)
        run_starts = np.flatnonzero(np.diff(run, prepend=-1))
        with _BLAS.limit(limits=1):
            by_target, query_log_odds = self._forecast_problems(
                _timeline(course), QuerySpans.of(course, queries[run_starts]), encoded
            )
        is_test = queries["test"].is_not_null().to_numpy()
        chances: Probabilities = by_target[run, np.where(is_test, PASSED, target)]
        if is_test.any():
            of_tests = queries.filter(is_test)
            test = rows_of(keys_of_tests(of_tests), encoded.test_keys)
            test_log_odds = encoded.test_log_odds.of(of_tests["problem"], self.patience)
            failing = sigmoid(test_log_odds[test] + query_log_odds[run[is_test]])
            # P(test fails) = P(submission fails) P(test fails | submission fails)
            chances[is_test] = 1 - (1 - chances[is_test]) * failing
        return chances

    def _forecast_problems(
        self, timeline: Timeline, queries: QuerySpans, encoded: _EncodedCatalogue
    ) -> tuple[Probabilities, Probabilities]:
        """Each query's chance of each target, and its `PerTestModel.query_log_odds`."""
        state, precision = self.state, self.config.ability_precision
        by_target, query_log_odds = np.empty((len(queries), len(TARGETS))), np.empty(len(queries))
        for chunk, batches in queries.batches(timeline):
            steps = StepResiduals(
                chunk, encoded.traits, state.profile_model, encoded.profiles, precision
            )
            for rows, batch in batches:
                history = History(steps, batch, encoded.profiles[batch.problem])
                features = feature_table(history, state.problem_model.feature_names)
                fitted_rows = encoded.fitted_rows[batch.problem]
                # As in the fit, the first call standardises the features for the second.
                by_target[rows] = state.problem_model.chances(features, fitted_rows)
                query_log_odds[rows] = state.per_test_model.query_log_odds(features)
        return by_target, query_log_odds

    def _encoded(self, course: Course) -> _EncodedCatalogue:
        """Kept for the latest catalogue, since a server asks about one many times a second."""
        encoded, state = self._latest_catalogue, self.state
        if encoded is None or encoded.catalogue is not course.catalogue:
            traits = state.encoder.encode(course)
            rows = rows_of(course.problems["problem"], pl.Series(state.problems, dtype=pl.String))
            rows = np.append(rows, len(state.problems))  # for the traits' last, unlisted problem
            profiles = state.profile_model.profiles(traits, rows)
            test_log_odds = TestLogOdds(course, state.per_test_model, state.experience, self.config)
            encoded = _EncodedCatalogue(
                course.catalogue, traits, rows, profiles, keys_of_tests(course.tests), test_log_odds
            )
            self._latest_catalogue = encoded
        return encoded


def _timeline(course: Course) -> Timeline:
    if course not in _TIMELINES:
        _TIMELINES[course] = Timeline.of(course)
    return _TIMELINES[course]
