"""Layers that several networks use."""

from itertools import pairwise
from typing import Literal, Self, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, embedding_bag, pad

from passcast.methods.extra_inputs import STEP_DETAILS, ExtraInputsConfig
from passcast.methods.neural.batches import Batch
from passcast.methods.neural.histories import Problems, Vocabulary

ItemKind = Literal["problem", "concept"]


class ItemTable(nn.Module):
    """A vector for each item, or with `outcomes=2` for each item and outcome.

    It is kept as a shared vector plus the item's own offset, which starts at zero. That spans
    the same functions as a plain table, but a rare item starts as the average one, and a new item
    is forecast as it. With `extra_inputs`, a third vector is added in proportion to the problem's
    stated difficulty.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        items: ItemKind,
        width: int,
        outcomes: int = 1,
        scale: float = 0.3,
    ) -> None:
        super().__init__()
        self.items, self.outcomes = items, outcomes
        count = len(vocabulary.problems if items == "problem" else vocabulary.concepts)
        self.shared = nn.Parameter(scale * torch.randn(outcomes, width))
        self.own = nn.Parameter(torch.zeros((count + 1) * outcomes, width))
        self.by_difficulty = (
            nn.Parameter(torch.zeros(width)) if vocabulary.difficulty_scale else None
        )

    def start_apart(self) -> Self:
        """Give each item a random vector, so that attention tells items apart from the start."""
        nn.init.normal_(self.own)
        return self

    def forward(self, problems: Problems, passed: Tensor | None = None) -> Tensor:
        rows = problems.number[..., None] if self.items == "problem" else problems.concepts
        shares = (rows > 0) / (rows > 0).sum(-1, keepdim=True).clamp(min=1)
        shared = self.shared[0]
        if passed is not None:
            rows, shared = rows * self.outcomes + passed[..., None], embedding(passed, self.shared)
        own = embedding_bag(
            rows.flatten(0, -2), self.own, mode="sum", per_sample_weights=shares.flatten(0, -2)
        )
        if self.by_difficulty is not None:
            shared = shared + problems.difficulty[..., None] * self.by_difficulty
        return cast(Tensor, shared + own.unflatten(0, rows.shape[:-1]))

    def every_item(self) -> Tensor:
        return self.shared + self.own[1:]


class ItemOutput(nn.Module):
    """A linear layer with an output for each item, of which only the asked one is computed."""

    BIAS_PACE = 8
    """Adam moves every number equally fast, which would leave a bias far behind its row."""

    def __init__(self, vocabulary: Vocabulary, items: ItemKind, width: int) -> None:
        super().__init__()
        self.weight = ItemTable(vocabulary, items, width, scale=width**-0.5)
        self.bias = ItemTable(vocabulary, items, 1, scale=0)

    def forward(self, states: Tensor, asked: Problems) -> Tensor:
        logits: Tensor = (states * self.weight(asked)).sum(-1)
        return cast(Tensor, logits + self.BIAS_PACE * self.bias(asked)[..., 0])

    def every_item(self) -> tuple[Tensor, Tensor]:
        """The whole layer's weight and bias."""
        return self.weight.every_item(), self.BIAS_PACE * self.bias.every_item()[:, 0]


class StepDetails(nn.Module):
    """With `extra_inputs`, adds a linear map of each step's details to its vector (B, T, width).

    The details tell how the step went, so they belong only where its outcome goes in.
    """

    def __init__(self, config: ExtraInputsConfig, width: int) -> None:
        super().__init__()
        self.linear = (
            nn.Linear(len(STEP_DETAILS), width, bias=False) if config.extra_inputs else None
        )

    def forward(self, steps: Tensor, batch: Batch) -> Tensor:
        return cast(Tensor, steps + self.linear(batch.details)) if self.linear else steps


class Dropout(nn.Dropout):
    """PyTorch's dropout draws a random number for each element, which is slow on a CPU. This one
    cuts each 64-bit draw into four.
    """

    def forward(self, values: Tensor) -> Tensor:
        if values.is_cuda or not (self.training and self.p):
            return super().forward(values)
        draws = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        uniform = draws.view(torch.int16)[: values.numel()].view(values.shape)
        kept = uniform.ge_(int(self.p * 2**16) - 2**15).to(values.dtype)
        return values * kept / (1 - self.p)


class Lstm(nn.LSTM):
    """(B, T, inputs) -> (B, T, width): the state after each step."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__(inputs, width, batch_first=True)

    def forward(self, inputs: Tensor) -> Tensor:  # type: ignore[override]
        # Under autocast cuDNN may pick float16, in which small gradients vanish.
        with torch.autocast("cuda", enabled=False):
            return super().forward(inputs)[0]


class EarlierAttention(nn.Module):
    """For each state, the mean of those before it, weighted by softmax(u . tanh(W h + b)).

    The first has none before it and gets zero. A weight does not depend on who asks, so running
    sums give every step's mean in linear time.
    """

    LARGEST_SCORE = 30.0

    def __init__(self, width: int, attention_width: int) -> None:
        super().__init__()
        self.score = nn.Sequential(
            nn.Linear(width, attention_width), nn.Tanh(), nn.Linear(attention_width, 1, bias=False)
        )

    def forward(self, states: Tensor) -> Tensor:
        weights = self.score(states).float().clamp(-self.LARGEST_SCORE, self.LARGEST_SCORE).exp()
        return delayed((weights * states).cumsum(1) / weights.cumsum(1))


def delayed(values: Tensor) -> Tensor:
    """(B, T, H), with each step given the previous one's value, and the first zero."""
    return pad(values, (0, 0, 1, -1))


def perceptron(*sizes: int, dropout: float = 0.0) -> nn.Sequential:
    """Linear layers of these sizes, with ReLU and dropout between them."""
    layers: list[nn.Module] = [nn.Linear(sizes[0], sizes[1])]
    for inputs, outputs in pairwise(sizes[1:]):
        layers += [nn.ReLU(), Dropout(dropout), nn.Linear(inputs, outputs)]
    return nn.Sequential(*layers)


def by_outcome(item: Tensor, answer: Tensor, passed: Tensor) -> Tensor:
    """The interaction projection: [item, answer] after a pass, [answer, item] after a failure."""
    after_failure, after_pass = torch.cat([answer, item], -1), torch.cat([item, answer], -1)
    return after_failure.lerp(after_pass, passed[..., None].to(after_pass.dtype))
