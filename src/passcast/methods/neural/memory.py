"""The key-value memory of DKVMN and Deep-IRT."""

from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

from passcast.methods.neural.batches import Batch

STRIDE = 20
"""Training goes through this many steps at a time, so that their memories stay in cache."""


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
        steps = (
            self.keys(keys).float().softmax(-1),
            self.erase(values).float().sigmoid(),
            self.add(values).float().tanh(),
        )
        rows, slots = len(batch.lengths), len(self.initial)
        memory, place = self.initial.expand(rows, -1, -1), batch.seen * rows + batch.row
        if not self.training:
            return embedding_bag(
                place[:, None] * slots + torch.arange(slots, device=place.device),
                _write(memory, *steps).flatten(0, 2),
                mode="sum",
                per_sample_weights=self.keys(asked).softmax(-1),
            )
        reads = []  # in training each query is about its own step, so it has that step's weights
        with torch.autocast(keys.device.type, enabled=False):
            for stride in zip(*(part.split(STRIDE) for part in steps), strict=True):
                read, memory = ReadThenWrite.apply(memory, *stride)  # type: ignore[no-untyped-call]
                reads.append(read)
        return torch.cat(reads).flatten(0, 1).index_select(0, place)


@torch.no_grad()
def _write(memory: Tensor, weights: Tensor, erase: Tensor, add: Tensor) -> Tensor:
    """(T + 1, B, N, H): the memory before each step, and after the last."""
    memories = memory.new_empty(len(weights) + 1, *memory.shape)
    memories[0] = memory
    steps = zip(weights[..., None], erase[:, :, None], add[:, :, None], strict=True)
    for (before, after), (w, e, a) in zip(pairwise(memories), steps, strict=True):
        torch.addcmul(a, before, e, value=-1, out=after)
        torch.addcmul(before, w, after, out=after)
    return memories


class ReadThenWrite(torch.autograd.Function):
    """What each step reads before it writes (T, B, H), and the memory after the last (B, N, H).

    Autograd would keep several tensors of the memory's size for each step. This keeps one.
    """

    @staticmethod
    def forward(
        context: Any, memory: Tensor, weights: Tensor, erase: Tensor, add: Tensor
    ) -> tuple[Tensor, Tensor]:
        memories = _write(memory, weights, erase, add)
        context.save_for_backward(memories[:-1], weights, erase, add)
        return (weights[:, :, None] @ memories[:-1])[:, :, 0], memories[-1].clone()

    @staticmethod
    def backward(context: Any, d_reads: Tensor, d_last: Tensor) -> tuple[Tensor, ...]:
        memories, weights, erase, add = context.saved_tensors
        # The memory's gradient obeys the writing rule too, backwards in time.
        d_memories = _write(d_last, weights.flip(0), erase.flip(0), d_reads.flip(0))
        d_after = d_memories[:-1].flip(0)
        d_weights = add[:, :, None] @ d_after.mT + d_reads[:, :, None] @ memories.mT
        d_add = weights[:, :, None] @ d_after
        d_kept = d_after.mul_(memories)
        d_weights -= erase[:, :, None] @ d_kept.mT
        d_erase = -(weights[:, :, None] @ d_kept)
        return d_memories[-1], d_weights[:, :, 0], d_erase[:, :, 0], d_add[:, :, 0]
