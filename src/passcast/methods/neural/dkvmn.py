"""Dynamic Key-Value Memory Networks (Zhang et al., 2017)."""

from typing import cast

import torch
from pydantic import Field
from torch import Tensor, nn

from passcast.methods.neural.batches import Batch
from passcast.methods.neural.histories import Vocabulary
from passcast.methods.neural.layers import Dropout, ItemTable, StepDetails
from passcast.methods.neural.memory import Memory
from passcast.methods.neural.method import Network, NeuralConfig, NeuralMethod
from passcast.methods.training.hardware import Precision


class DkvmnConfig(NeuralConfig):
    slots: int = Field(20, ge=1)
    precision: Precision = "float32"
    """Most of the work is in the memory, which bfloat16 would only slow down with conversions."""


class DkvmnNetwork(Network[DkvmnConfig]):
    def __init__(self, config: DkvmnConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        width = config.width
        self.key = ItemTable(vocabulary, config.items, width)
        self.value = ItemTable(vocabulary, config.items, width, outcomes=2)
        self.details = StepDetails(config, width)
        self.memory = Memory(config.slots, width)
        self.summary = nn.Sequential(
            nn.Linear(2 * width, width), nn.Tanh(), Dropout(config.dropout)
        )
        self.output = nn.Linear(width, 1)

    def forward(self, batch: Batch) -> Tensor:
        asked = self.key(batch.asked)
        keys = self.key(batch.problems)
        values = self.details(self.value(batch.problems, batch.passed), batch)
        summary = self.summary(torch.cat([self.memory(keys, values, asked, batch), asked], -1))
        return self.head(summary, asked)[:, 0]

    def head(self, summary: Tensor, asked: Tensor) -> Tensor:
        return cast(Tensor, self.output(summary))


class Dkvmn(NeuralMethod[DkvmnConfig]):
    config_class = DkvmnConfig
    network_class = DkvmnNetwork
