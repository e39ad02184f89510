"""DKT+ (Yeung and Yeung, 2018): DKT, made to recall its input and to change smoothly."""

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, linear

from passcast.methods.neural.batches import Batch
from passcast.methods.neural.dkt import DktNetwork
from passcast.methods.neural.method import NeuralConfig, NeuralMethod


class DktPlusConfig(NeuralConfig):
    reconstruction: float = Field(0.01, ge=0)
    """The weight of forecasting a step's own outcome from the state after it."""
    waviness_l1: float = Field(0.003, ge=0)
    waviness_l2: float = Field(3.0, ge=0)
    """The weights of the mean absolute and squared change of every output from step to step."""
    waviness_items: int = Field(256, ge=1)
    """With more items, each batch estimates those means from this many, drawn at random."""


class DktPlusNetwork(DktNetwork[DktPlusConfig]):
    def loss(self, batch: Batch) -> Tensor:
        states = self.states(batch)
        before, after = batch.latest(states), batch.pick(states, batch.seen)
        forecast, recall = (
            binary_cross_entropy_with_logits(self.output(state, batch.asked), batch.label)
            for state in (before, after)
        )
        return forecast + self.config.reconstruction * recall + self.waviness(states, batch.lengths)

    def waviness(self, states: Tensor, lengths: list[int]) -> Tensor:
        weight, bias = self.output.every_item()
        if len(bias) > self.config.waviness_items:
            drawn = torch.randperm(len(bias), device=bias.device)[: self.config.waviness_items]
            weight, bias = weight[drawn], bias[drawn]
        l1, l2 = self.config.waviness_l1, self.config.waviness_l2
        total = states.new_zeros((), dtype=torch.float32)
        # A row at a time: its outputs then fit the processor's cache, and padding costs nothing.
        for row, length in zip(states, lengths, strict=True):
            change = linear(row[:length], weight, bias).float().sigmoid().diff(dim=0)
            total = total + l1 * change.abs().sum() + l2 * change.square().sum()
        return total / max((sum(lengths) - len(lengths)) * len(bias), 1)


class DktPlus(NeuralMethod[DktPlusConfig]):
    config_class = DktPlusConfig
    network_class = DktPlusNetwork
