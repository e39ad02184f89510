"""What the transformers share: a batch as tokens, and attention among them."""

from collections.abc import Callable
from types import EllipsisType
from typing import Any, Self, cast

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from passcast.methods.neural.batches import Batch
from passcast.methods.neural.histories import Problems
from passcast.methods.neural.layers import Dropout, perceptron
from passcast.methods.neural.method import NeuralConfig

BAND = 32
"""How many tokens ask at a time in `attend_in_bands`."""
NARROWEST_FUSED_HEAD = 16
"""With fewer numbers a head, bands are twice as quick on a CPU as PyTorch's fused kernel."""
HIDDEN = -1e4
"""Added to a score, it leaves no weight after a softmax."""

Band = tuple[EllipsisType, slice, slice]
"""The index of some asking tokens, and of the keys that they may see, in an (..., N, N) table."""
Weigh = Callable[[Tensor, Tensor, Band], Tensor]
"""From a band's scores, and its mask of 0 or `HIDDEN`, to its weights."""


class AttentionConfig(NeuralConfig):
    heads: int = Field(4, ge=1)
    blocks: int = Field(1, ge=1)

    @model_validator(mode="after")
    def _heads_share_the_width(self) -> Self:
        if self.width % self.heads:
            raise ValueError(f"width ({self.width}) must be a multiple of heads ({self.heads})")
        return self


class Tokens:
    """Each row as N tokens: its T steps, and then its queries about other problems.

    Such a query stands in for the step at its position: it sees the steps before that and
    itself, and nothing sees it. So one pass answers any number of queries.
    """

    def __init__(self, batch: Batch) -> None:
        rows, self.steps = batch.passed.shape
        self.index = torch.arange(batch.tokens, device=batch.passed.device)
        self.problems = batch.problems
        self.position = self.index[None]  # 1 or B, N
        self.mask: Tensor | None = None
        """(B, 1, N, N): whom each token sees. None when there are only steps, seen causally."""
        if batch.tokens > self.steps:
            place, order = (batch.row, batch.token), self.index.clamp(max=self.steps - 1)
            self.problems = Problems(
                *(
                    steps[:, order].index_put(place, asked)
                    for steps, asked in zip(batch.problems, batch.asked, strict=True)
                )
            )
            self.position = order.repeat(rows, 1).index_put(place, batch.seen)
            self.mask = self.earlier() | (self.index == self.index[:, None])

    def earlier(self) -> Tensor:
        """(1 or B, 1, N, N): which tokens are steps before each token."""
        return self.index < self.position[:, None, :, None]

    def previous(self, values: Tensor, start: Tensor) -> Tensor:
        """(B, T, H) -> (B, N, H): the value of the step before each token, or else `start`."""
        values = torch.cat([start.expand(len(values), 1, -1), values], 1)
        if self.mask is None:
            return values[:, :-1]
        return values.take_along_dim(self.position[..., None], 1)


class Attention(nn.Module):
    """Multi-head attention of `asking` to `known`, both (B, N, H)."""

    def __init__(self, config: AttentionConfig) -> None:
        super().__init__()
        self.heads = config.heads
        self.query, self.key, self.value, self.output = (
            nn.Linear(config.width, config.width) for _ in range(4)
        )
        self.dropout = Dropout(config.dropout)

    def forward(self, asking: Tensor, known: Tensor, mask: Tensor | None) -> Tensor:
        parts = (self.query(asking), self.key(known), self.value(known))
        return cast(Tensor, self.dropout(self.output(attend(*parts, mask, self.heads))))


def attend(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, heads: int) -> Tensor:
    """Causal without a `mask`. A token that the mask lets see nothing gets zero."""
    query, key, value = (split_heads(part, heads) for part in (query, key, value))
    if query.is_cpu and query.shape[-1] < NARROWEST_FUSED_HEAD:
        if mask is None:
            mask = torch.ones(query.shape[2], key.shape[2], dtype=torch.bool).tril()
        return join_heads(attend_in_bands(query, key, value, mask, _softmax))
    with torch.autocast("cpu", enabled=False):  # the CPU's kernel is quicker in float32
        parts = query.float(), key.float(), value.float()
        return join_heads(scaled_dot_product_attention(*parts, mask, is_causal=mask is None))


def attend_in_bands(
    query: Tensor, key: Tensor, value: Tensor, allowed: Tensor, weigh: Weigh
) -> Tensor:
    """Attention among (B, heads, N, H / heads), where no token is `allowed` to see a later one.

    Tokens ask a band at a time, which skips most of the masked half of the scores.
    """
    scale, mask, bands = query.shape[-1] ** -0.5, ~allowed * HIDDEN, []
    query, key, value = (part.mT.contiguous().float() for part in (query, key, value))
    with torch.autocast(query.device.type, enabled=False):  # `NarrowProduct` takes one precision
        for index, asking in enumerate((scale * query).split(BAND, -1)):
            stop = (index + 1) * BAND
            known = slice(min(stop, key.shape[-1]))
            band = (..., slice(stop - BAND, stop), known)
            scores = NarrowProduct.apply(asking.mT, key[..., known])  # type: ignore[no-untyped-call]
            weights = weigh(scores, mask[band], band)
            bands.append(NarrowProduct.apply(weights, value[..., known].mT).mT)  # type: ignore[no-untyped-call]
    return (torch.cat(bands, -1) * allowed.any(-1)[..., None, :]).mT


class NarrowProduct(torch.autograd.Function):
    """left @ right. A CPU is three times as quick where the result is wide rather than tall, so a
    tall one is computed as its transpose, in the backward pass too.
    """

    @staticmethod
    def forward(context: Any, left: Tensor, right: Tensor) -> Tensor:
        context.save_for_backward(left, right)
        return _product(left, right)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        left, right = context.saved_tensors
        return _product(gradient, right.mT), _product(left.mT, gradient)


def _product(left: Tensor, right: Tensor) -> Tensor:
    return (right.mT @ left.mT).mT if right.shape[-1] < left.shape[-2] else left @ right


def _softmax(scores: Tensor, mask: Tensor, band: Band) -> Tensor:
    return (scores + mask).softmax(-1)


def feed_forward(config: AttentionConfig, hidden: int) -> nn.Sequential:
    layers = perceptron(config.width, hidden, config.width, dropout=config.dropout)
    return layers.append(Dropout(config.dropout))


def split_heads(values: Tensor, heads: int) -> Tensor:
    """(B, N, H) -> (B, heads, N, H / heads)."""
    return cast(Tensor, values.unflatten(-1, (heads, -1)).transpose(1, 2))


def join_heads(values: Tensor) -> Tensor:
    return values.transpose(1, 2).flatten(2)
