"""The key-value memory of DKVMN and Deep-IRT."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from passcast.methods.neural.batches import Batch


class Memory(nn.Module):
    """N slots. A step with weights w writes M <- M (1 - w erase') + w add'; a query reads w' M."""

    def __init__(self, slots: int, width: int) -> None:
        super().__init__()
        self.keys = nn.Linear(width, slots, bias=False)
        self.initial = nn.Parameter(nn.init.kaiming_normal_(torch.empty(slots, width)))
        self.erase = nn.Linear(width, width)
        self.add = nn.Linear(width, width)

    def forward(self, keys: Tensor, values: Tensor, asked: Tensor, batch: Batch) -> Tensor:
        """The steps' keys and values (B, T, H), and the queries' keys (Q, H) -> reads (Q, H)."""
        keys, values = keys.transpose(0, 1), values.transpose(0, 1)
        weights = self.keys(keys).float().softmax(-1)
        erase, add = self.erase(values).float().sigmoid(), self.add(values).float().tanh()
        place = batch.seen * len(batch.lengths) + batch.row
        with torch.autocast(keys.device.type, enabled=False):
            if self.training:  # each query is about its own step, so it shares that step's weights
                reads: Tensor = _ReadThenWrite.apply(self.initial, weights, erase, add)
                return reads.flatten(0, 1).index_select(0, place)
            slots = len(self.initial)
            return embedding_bag(
                place[:, None] * slots + torch.arange(slots, device=place.device),
                _write(self.initial, weights, erase, add).flatten(0, 2),
                mode="sum",
                per_sample_weights=self.keys(asked).softmax(-1),
            )


def _write(initial: Tensor, weights: Tensor, erase: Tensor, add: Tensor) -> Tensor:
    """(T + 1, B, N, H): the memory before each step, and after the last."""
    steps, rows, _ = weights.shape
    memories = initial.new_empty(steps + 1, rows, *initial.shape)
    memories[0] = initial
    each = zip(
        memories, memories[1:], weights[..., None], erase[:, :, None], add[:, :, None], strict=False
    )
    for before, after, w, e, a in each:
        torch.addcmul(a, before, e, value=-1, out=after)
        torch.addcmul(before, w, after, out=after)
    return memories


class _ReadThenWrite(torch.autograd.Function):
    """(T, B, H): what each step reads before it writes.

    Autograd would keep five tensors of the memory's size for each step; this keeps one, and its
    gradient is worked out by hand.
    """

    @staticmethod
    def forward(
        context: Any, initial: Tensor, weights: Tensor, erase: Tensor, add: Tensor
    ) -> Tensor:
        memories = _write(initial, weights, erase, add)[:-1]
        context.save_for_backward(memories, weights, erase, add)
        return (weights[:, :, None] @ memories)[:, :, 0]

    @staticmethod
    def backward(context: Any, d_reads: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        memories, weights, erase, add = context.saved_tensors
        # The gradient of the memory after each step obeys the writing rule, backwards in time.
        d_memories = _write(
            torch.zeros_like(memories[0, 0]), weights.flip(0), erase.flip(0), d_reads.flip(0)
        )
        d_after = d_memories[:-1].flip(0)
        d_weights = add[:, :, None] @ d_after.mT + d_reads[:, :, None] @ memories.mT
        d_add = weights[:, :, None] @ d_after
        d_kept = d_after.mul_(memories)
        d_weights -= erase[:, :, None] @ d_kept.mT
        d_erase = -(weights[:, :, None] @ d_kept)
        return d_memories[-1].sum(0), d_weights[:, :, 0], d_erase[:, :, 0], d_add[:, :, 0]
