"""AKT (Ghosh, Heffernan and Lan, 2020): Rasch embeddings, and attention that fades with time."""

import math
from typing import cast

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn.functional import softplus

from passcast.methods.neural.attention import (
    AttentionConfig,
    Band,
    Tokens,
    attend_in_bands,
    feed_forward,
    join_heads,
    split_heads,
)
from passcast.methods.neural.batches import Batch
from passcast.methods.neural.histories import Vocabulary
from passcast.methods.neural.layers import Dropout, ItemKind, ItemTable, StepDetails, perceptron
from passcast.methods.neural.method import Network, NeuralMethod


class AktConfig(AttentionConfig):
    items: ItemKind = "concept"
    """Whatever the items, each problem also has its Rasch difficulty."""
    feed_forward_width: int = Field(256, ge=1)
    head_widths: tuple[PositiveInt, ...] = (512, 256)
    difficulty_penalty: float = Field(1e-5, ge=0)
    difficulty_pace: float = Field(0.5, gt=0)
    """Below 1, difficulties are learned later. With few answers each, they overfit first."""
    random_start: bool = True
    """Whether items start far apart, as in the authors' code, so that attention finds the earlier
    steps on the same item at once."""


def monotonic_weights(scores: Tensor, gaps: Tensor, mask: Tensor, rate: Tensor) -> Tensor:
    """softmax(scores exp(-rate distance)), over the last axis, where `mask` is 0 or very negative.

    A key's distance is the root of its gap in steps times the plain attention on the later keys.
    """
    with torch.no_grad():
        later = (scores + mask).softmax(-1).cumsum_(-1)
        distance = torch.addcmul(gaps, later, gaps, value=-1, out=later).clamp_(min=0).sqrt_()
    fading = (distance * (-rate / math.log(2))).exp2_()  # exp itself is slow on some processors
    return torch.addcmul(mask, scores, fading).softmax(-1)


class _Layer(nn.Module):
    """Monotonic attention, with one projection for queries and keys, and then a perceptron."""

    def __init__(self, config: AktConfig, perceives: bool = True) -> None:
        super().__init__()
        width, self.heads = config.width, config.heads
        self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(3))
        self.rate = nn.Parameter(torch.zeros(config.heads, 1, 1))
        self.dropout = Dropout(config.dropout)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(1 + perceives))
        self.feed_forward = feed_forward(config, config.feed_forward_width) if perceives else None

    def forward(self, asking: Tensor, values: Tensor, gaps: Tensor, allowed: Tensor) -> Tensor:
        """The keys are the first of the asking tokens, one for each value."""
        keys = split_heads(self.key(asking), self.heads)
        values = split_heads(self.value(values), self.heads)
        rate, known = softplus(self.rate), slice(values.shape[2])

        def weigh(scores: Tensor, mask: Tensor, band: Band) -> Tensor:
            return monotonic_weights(scores, gaps[band], mask, rate)

        mixed = attend_in_bands(keys, keys[:, :, known], values, allowed[..., known], weigh)
        asking = self.norms[0](asking + self.dropout(self.output(join_heads(mixed))))
        return cast(
            Tensor,
            self.norms[1](asking + self.feed_forward(asking)) if self.feed_forward else asking,
        )


class AktNetwork(Network[AktConfig]):
    windowed = True

    def __init__(self, config: AktConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        width = config.width
        self.item = ItemTable(vocabulary, config.items, width)
        self.answer = nn.Embedding(2, width)
        self.difficulty = ItemTable(vocabulary, "problem", 1, scale=0)
        self.item_variation = ItemTable(vocabulary, config.items, width, scale=1)
        self.answer_variation = ItemTable(vocabulary, config.items, width, outcomes=2, scale=1)
        self.details = StepDetails(config, width)
        blocks = range(config.blocks)
        self.knowledge_encoder = nn.ModuleList(_Layer(config) for _ in blocks)
        self.question_encoder = nn.ModuleList(_Layer(config, perceives=False) for _ in blocks)
        self.retriever = nn.ModuleList(_Layer(config) for _ in blocks)
        self.output = perceptron(2 * width, *config.head_widths, 1, dropout=config.dropout)
        if config.random_start:
            self._start_apart()

    def _start_apart(self) -> None:
        self.item.start_apart()
        self.item_variation.start_apart()
        nn.init.zeros_(self.item_variation.shared)
        for name, weight in self.named_parameters():
            if name.endswith(("key.weight", "value.weight")):
                nn.init.xavier_uniform_(weight)

    def forward(self, batch: Batch) -> Tensor:
        tokens = Tokens(batch)
        steps = slice(tokens.steps)
        item = self.item(tokens.problems)
        difficulty = self.config.difficulty_pace * self.difficulty(tokens.problems)
        questions = item + difficulty * self.item_variation(tokens.problems)
        variation = self.answer_variation(batch.problems, batch.passed)
        knowledge = item[:, steps] + self.answer(batch.passed) + difficulty[:, steps] * variation
        knowledge = self.details(knowledge, batch)

        gaps = (tokens.position[:, None, :, None] - tokens.position[:, None, None]).abs().float()
        earlier = tokens.earlier()
        so_far = earlier | (tokens.index == tokens.index[:, None])
        for layer in self.knowledge_encoder:
            knowledge = layer(knowledge, knowledge, gaps[:1, :, steps], so_far[:1, :, steps])
        state = questions
        for encode, retrieve in zip(self.question_encoder, self.retriever, strict=True):
            state = retrieve(encode(state, state, gaps, so_far), knowledge, gaps, earlier)
        return cast(
            Tensor, self.output(batch.pick(torch.cat([state, questions], -1), batch.token))[:, 0]
        )

    def loss(self, batch: Batch) -> Tensor:
        penalty = (self.config.difficulty_pace * self.difficulty(batch.asked)).square().sum()
        return cast(Tensor, super().loss(batch) + self.config.difficulty_penalty * penalty)


class Akt(NeuralMethod[AktConfig]):
    config_class = AktConfig
    network_class = AktNetwork
