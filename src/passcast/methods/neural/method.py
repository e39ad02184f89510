"""What the neural methods share: from a course to batches, to a trained network, to forecasts."""

from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import polars as pl
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from passcast.course import Course
from passcast.methods.extra_inputs import ExtraInputsConfig, step_details
from passcast.methods.interface import Method, Probabilities
from passcast.methods.neural.batches import Batch, Batcher
from passcast.methods.neural.histories import Features, Histories, Vocabulary
from passcast.methods.neural.layers import ItemKind
from passcast.methods.training.checkpoint import Checkpoint
from passcast.methods.training.hardware import (
    choose_device,
    full_precision,
    keep_freed_memory,
    seeded,
)
from passcast.methods.training.loop import TrainingConfig, train, validation_students
from passcast.methods.training.weights import load_weights, save_weights

FEWEST_BATCHES = 16
"""A small course gets smaller batches, so that an epoch has at least this many updates."""
SCORING_BATCH = 16_384
WINDOWED_SCORING_BATCH = {"cpu": 2048, "cuda": SCORING_BATCH}
"""On a CPU, attention is quickest while a batch's scores fit the processor's cache."""
SEEN = pl.col("seen")


class NeuralConfig(TrainingConfig, ExtraInputsConfig):
    items: ItemKind = "problem"
    """What has a vector of its own. With concepts, a problem is the mean of its concepts."""
    width: int = Field(32, ge=1)
    dropout: float = Field(0.2, ge=0, lt=1)
    window: int = Field(200, ge=2)
    """Training cuts histories into pieces of this length. Attention also forecasts within it."""
    batch_steps: int = Field(3200, ge=1)
    learning_rate: float = Field(2e-3, gt=0)
    average: bool = True


ConfigT = TypeVar("ConfigT", bound=NeuralConfig)


class Network(nn.Module, Generic[ConfigT]):
    """Maps a `Batch` to the logit of passing, for each of its queries."""

    windowed: ClassVar[bool] = False
    """Whether a forecast reads only the last `window` steps, rather than the whole history."""

    def __init__(self, config: ConfigT, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.config = config

    def loss(self, batch: Batch) -> Tensor:
        return binary_cross_entropy_with_logits(self(batch).float(), batch.label)


class NeuralMethod(Method[ConfigT]):
    """A method that is one `Network`. It forecasts problems as a whole, and repeats that for tests.

    A step's outcome, as the networks read it, is that of the target: whether its first attempt
    passed, or whether any did.
    """

    config_class: ClassVar[type[NeuralConfig]] = NeuralConfig
    network_class: ClassVar[type[Network[Any]]]

    def prepare(self, course: Course, training: pl.Series) -> None:
        """Learn what the next two need, from the steps that `training` marks."""

    def describe_problems(self, course: Course) -> Features:
        """Numbers for each row of `course.problems`, which become `Problems.features`."""
        return np.empty((course.problems.height, 0), np.float32)

    def describe_steps(self, course: Course) -> Features:
        """Numbers for each row of `course.steps`, which become `Batch.features`."""
        return np.empty((course.steps.height, 0), np.float32)

    def fit(self, course: Course) -> None:
        config = self.config
        validates = pl.col("student").is_in(validation_students(course.steps["student"], config))
        self.prepare(course, course.steps.select(~validates).to_series())
        self._build(Vocabulary.of(course, config.extra_inputs))
        histories = self._histories(course)
        outcomes = course.outcomes(self.target).filter(pl.col("test").is_null())
        learnt, checked = (
            histories.locate(outcomes.filter(who)) for who in (~validates, validates)
        )
        pieces = Batcher(histories, learnt, SEEN - SEEN % config.window, 1, self.device)
        size = min(config.batch_steps, max(learnt.height // FEWEST_BATCHES, 1))
        train(
            self.network,
            lambda epoch: pieces.plan(size, np.random.default_rng([config.seed, epoch])),
            lambda rows: self.network.loss(pieces.batch(rows)),
            partial(self._log_loss, histories, checked) if checked.height else None,
            config,
            name=type(self).__name__,
            checkpoint=Checkpoint(self, course),
        )

    def forecast(self, course: Course, queries: pl.DataFrame) -> Probabilities:
        histories = self._histories(course)
        located = histories.locate(queries)
        distinct = located.unique(maintain_order=True)  # a problem's tests are all one query
        answers = distinct.with_columns(chance=self._logits(histories, distinct).sigmoid().numpy())
        chances = located.join(answers, on=located.columns, maintain_order="left")["chance"]
        return chances.cast(pl.Float64).to_numpy()

    def save(self, folder: Path) -> None:
        (folder / "vocabulary.json").write_text(self.vocabulary.model_dump_json(), encoding="utf-8")
        save_weights(self.network.state_dict(), folder / "network.safetensors")

    def load(self, folder: Path) -> None:
        self._build(Vocabulary.model_validate_json((folder / "vocabulary.json").read_bytes()))
        load_weights(self.network.state_dict(), folder / "network.safetensors")

    def _build(self, vocabulary: Vocabulary) -> None:
        keep_freed_memory()
        self.vocabulary, self.device = vocabulary, choose_device(self.config.device)
        with seeded(self.config.seed):
            self.network = self.network_class(self.config, vocabulary).to(self.device).eval()

    def _histories(self, course: Course) -> Histories:
        catalogue = self.vocabulary.catalogue(course, self.describe_problems(course))
        none = np.empty((course.steps.height, 0), np.float32)
        details = step_details(course) if self.config.extra_inputs else none
        return Histories.of(course, self.target, catalogue, self.describe_steps(course), details)

    def _logits(self, histories: Histories, queries: pl.DataFrame) -> Tensor:
        start, most_asked, size = pl.lit(0), SCORING_BATCH, SCORING_BATCH
        if self.network.windowed:
            # Windows overlap by half, so a forecast in a long history reads at least half a one.
            most_asked = half = self.config.window // 2
            start = (SEEN // half - 1).clip(0) * half
            size = WINDOWED_SCORING_BATCH[self.device.type]
        with torch.inference_mode(), full_precision(self.device):
            batcher = Batcher(histories, queries, start, most_asked, self.device)
            return batcher.answer(self.network, size)

    def _log_loss(self, histories: Histories, outcomes: pl.DataFrame) -> float:
        labels = outcomes["passed"].cast(pl.Float32).to_torch()
        return binary_cross_entropy_with_logits(self._logits(histories, outcomes), labels).item()
