"""What the methods that read code share: how a network is fitted, asked and saved."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn

from passcast.course import Course
from passcast.methods.baselines import ItemMean
from passcast.methods.generative.config import CodeConfig
from passcast.methods.generative.examples import Examples, flatten
from passcast.methods.generative.items import Items, outcome_loss
from passcast.methods.interface import Method, Probabilities
from passcast.methods.training.checkpoint import Checkpoint
from passcast.methods.training.hardware import (
    OneDnnLinearLayers,
    choose_device,
    frozen_in_bfloat16,
    full_precision,
    keep_freed_memory,
    mixed_precision,
    seeded,
)
from passcast.methods.training.loop import train, validation_students
from passcast.methods.training.processes import Processes
from passcast.methods.training.weights import load_weights, save_weights
from passcast.progress import track

WEIGHTS = "weights.safetensors"
FORECAST_BATCH = {"cpu": 64, "cuda": 256}
FORECAST_TOKENS = {"cpu": 4, "cuda": 32}
"""In multiples of `batch_tokens`. A forecast keeps no activations, so it can take more."""


class CodeNetwork(nn.Module, ABC):
    """Its parts named `backbone` and `student` have learning rates of their own."""

    @abstractmethod
    def pretrain(self, training: Course, validation: Course, rates: Tensor) -> None:
        """Whatever comes before the main fit. `rates` holds each item's pass rate."""

    @abstractmethod
    def prepare(self, course: Course, examples: Examples) -> Examples:
        """Add the features that the other methods read."""

    def warm_up(self, learned: Examples, checked: Examples) -> None:
        """Train the cheap parts of the network alone, just before the main fit."""

    def logits(self, batch: Examples) -> Tensor:
        """For each example in turn, those of its items."""
        raise NotImplementedError

    def forward(self, batch: Examples) -> Tensor:
        """The loss."""
        return outcome_loss(self.logits(batch), batch.asked["passed"])

    def fitted_state(self) -> dict[str, Tensor]:
        """All but the frozen weights of a pretrained backbone, which stay where they came from."""
        return {
            name: value
            for name, value in chain(self.named_parameters(), self.named_buffers())
            if value.requires_grad or not name.startswith("backbone.")
        }


T = TypeVar("T")
ConfigT = TypeVar("ConfigT", bound=CodeConfig)
NetworkT = TypeVar("NetworkT", bound=CodeNetwork)


class CodeMethod(Method[ConfigT], Generic[ConfigT, NetworkT]):
    network: NetworkT

    @abstractmethod
    def build(self, source: Course | Path) -> NetworkT:
        """An unfitted network for `self.items`, to train on a course or restore from a folder."""

    def rows_to_learn(self, course: Course) -> pl.DataFrame:
        return course.outcomes(self.target)

    @cached_property
    def device(self) -> torch.device:
        return choose_device(self.config.device)

    def fit(self, course: Course) -> None:
        processes = Processes(self.device)
        held_out = validation_students(course.steps["student"], self.config)
        validation = course.of_students(held_out)
        training = course.where(~pl.col("student").is_in(held_out))
        self.items = Items.of(self.rows_to_learn(training))
        with seeded(self.config.seed):
            self.network = self.build(training).to(self.device)
            self.network.pretrain(training, validation, self._pass_rates(training))
        learned = self.examples(training, self.rows_to_learn(training))
        checked = self.examples(validation, self.rows_to_learn(validation))
        self.network.warm_up(learned, checked)
        size, most_tokens = self.config.batch_size, self.config.batch_tokens
        shared = processes.share(self.network)

        def batches(epoch: int) -> list[list[int]]:
            seed = self.config.seed << 16 | epoch
            return processes.own_batches(learned.batches(size, seed, most_tokens))

        def validate() -> float:
            own = checked.batches(size, None, most_tokens)[processes.index :: processes.count]
            with mixed_precision(self.device, self.config.precision):
                total = sum(len(batch) * self.network(checked.take(batch)).item() for batch in own)
            return processes.sum(total) / checked.asked.height

        with frozen_in_bfloat16(self.network, self.config.precision):
            train(
                self.network,
                batches,
                lambda batch: shared(learned.take(batch)),
                validate if checked.asked.height else None,
                self.config,
                name=type(self).__name__,
                groups=self._groups(),
                checkpoint=Checkpoint(self, course, processes.count),
                writes=processes.index == 0,
            )

    def examples(self, course: Course, rows: pl.DataFrame) -> Examples:
        return self.network.prepare(course, Examples.of(course, self.items.number(rows)))

    def forecast(self, course: Course, queries: pl.DataFrame) -> Probabilities:
        chances = np.empty(queries.height)
        for rows, logits in self.ask(self.network.logits, course, queries, "Forecasting"):
            chances[flatten(rows)] = logits.double().sigmoid().cpu().numpy()
        return chances

    def ask(
        self, answer: Callable[[Examples], T], course: Course, queries: pl.DataFrame, label: str
    ) -> list[tuple[pl.Series, T]]:
        """For each batch, its examples' row numbers among the queries, and its answer."""
        keep_freed_memory()
        with torch.no_grad(), full_precision(self.device):
            examples = self.examples(course, queries)
            most_tokens = (self.config.batch_tokens or 0) * FORECAST_TOKENS[self.device.type]
            chosen = examples.batches(FORECAST_BATCH[self.device.type], None, most_tokens)
            batches = map(examples.take, track(chosen, f"{label}, batches"))
            with OneDnnLinearLayers():
                return [(batch.asked["row"], answer(batch)) for batch in batches]

    def save(self, folder: Path) -> None:
        self.items.save(folder)
        save_weights(self.network.fitted_state(), folder / WEIGHTS)

    def load(self, folder: Path) -> None:
        self.items = Items.load(folder)
        with seeded(self.config.seed):
            self.network = self.build(folder).to(self.device).eval()
        load_weights(self.network.fitted_state(), folder / WEIGHTS)

    def _pass_rates(self, course: Course) -> Tensor:
        means = ItemMean(self.config, self.target)
        means.fit(course)
        return torch.tensor(means.forecast(course, self.items.with_new()), device=self.device)

    def _groups(self) -> list[dict[str, Any]]:
        config = self.config
        rates = {"backbone": config.learning_rate, "student": config.knowledge_rate}
        return [
            {"params": trained, "lr": rates.get(name, config.head_rate) or config.learning_rate}
            for name, part in self.network.named_children()
            if (trained := [value for value in part.parameters() if value.requires_grad])
        ]
