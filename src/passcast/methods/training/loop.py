"""The one training loop. It knows nothing of what a batch holds."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np
import polars as pl
import torch
from pydantic import Field
from torch import Tensor, nn

from passcast.course.folds import shuffled
from passcast.errors import UserError
from passcast.methods.interface import Config
from passcast.methods.training.checkpoint import Checkpoint, FitProgress
from passcast.methods.training.hardware import DeviceName, Precision, mixed_precision, seeded
from passcast.methods.training.weights import Weights, copy_weights
from passcast.progress import log

BatchT = TypeVar("BatchT")

SECONDS_BETWEEN_CHECKPOINTS = 30.0
SECONDS_BETWEEN_REPORTS = 10.0


class TrainingConfig(Config):
    epochs: int = Field(30, ge=1)
    patience: int = Field(3, ge=1)
    """Stop after this many epochs without a lower validation loss."""
    validation_share: float = Field(0.1, ge=0, lt=1)
    """The share of students who choose the epoch. With none, the last epoch is kept."""
    learning_rate: float = Field(1e-3, gt=0)
    weight_decay: float = Field(0.0, ge=0)
    """Decoupled, as in AdamW."""
    clip: float | None = Field(None, gt=0)
    """The largest norm of the gradient."""
    schedule: Literal["constant", "linear", "plateau"] = "constant"
    """`linear` falls to zero at the last epoch; `plateau` halves after an epoch without gain."""
    warmup: float = Field(0.0, ge=0, lt=1)
    """The share of all epochs over which the rate rises from zero."""
    average: bool = False
    """Whether an epoch's result is the mean of its weights, which is steadier than their last."""
    device: DeviceName = "auto"
    precision: Precision = "auto"


def validation_students(students: pl.Series, config: TrainingConfig) -> list[str]:
    """A seeded share of the distinct students, and never all of them."""
    order = shuffled(students, config.seed)
    return order[: min(round(config.validation_share * len(order)), len(order) - 1)]


def train(
    network: nn.Module,
    batches: Callable[[int], Sequence[BatchT]],
    loss: Callable[[BatchT], Tensor],
    validate: Callable[[], float] | None,
    config: TrainingConfig,
    *,
    name: str,
    groups: list[dict[str, Any]] | None = None,
    checkpoint: Checkpoint | None = None,
    writes: bool = True,
) -> FitProgress:
    """Minimise `loss` over `batches(epoch)`, and keep the epoch with the lowest `validate()`.

    `groups` are the optimizer's parameter groups; each may have its own `lr` and `schedule`.
    A fit that finds its `checkpoint` goes on from there, to the same end as without the stop.
    Of several processes, only one `writes` it.
    """
    weights = {key: value for key, value in network.named_parameters() if value.requires_grad}
    best, result = _clone(weights), _clone(weights) if config.average else weights
    state = {"weights": weights, "best": best} | ({"result": result} if config.average else {})
    device = next(iter(weights.values())).device
    optimizer = torch.optim.AdamW(
        groups or weights.values(),
        config.learning_rate,
        weight_decay=config.weight_decay,
        fused=True,
    )
    rates = [group["lr"] for group in optimizer.param_groups]
    progress = FitProgress()
    if checkpoint and checkpoint.exists():
        progress = checkpoint.read(optimizer, **state)
        log.info("%s: resuming in epoch %d", name, progress.epochs + 1)
    clock = _Clock(name, config.epochs)

    def update(batch: BatchT, position: float) -> None:
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * _rate_scale(group, config, progress, position / config.epochs)
        _reseed(device, config.seed, progress.epochs, progress.batches)
        with mixed_precision(device, config.precision):
            value = loss(batch)
        torch.autograd.backward(value)
        if config.clip:
            nn.utils.clip_grad_norm_(weights.values(), config.clip)
        optimizer.step()
        optimizer.zero_grad()
        if config.average:
            with torch.no_grad():
                share = 1 / (progress.batches + 1)
                torch._foreach_lerp_([*result.values()], [*weights.values()], share)

    with seeded(config.seed):
        while progress.epochs < min(config.epochs, progress.best_epoch + config.patience):
            network.train()
            epoch = batches(progress.epochs)
            while progress.batches < len(epoch):
                position = progress.epochs + (progress.batches + 0.5) / len(epoch)
                update(epoch[progress.batches], position)
                progress.batches += 1
                clock.report(position, progress)
                if checkpoint and writes:
                    clock.save(partial(checkpoint.write, progress, optimizer, **state))
            progress.epochs, progress.batches = progress.epochs + 1, 0
            network.eval()
            with torch.no_grad(), _swapped(weights, result) if config.average else nullcontext():
                score = validate() if validate else None
            if score is None or score < progress.best_loss:
                progress.best_epoch = progress.epochs
                progress.best_loss = math.inf if score is None else score
                copy_weights(result, best)
            else:
                progress.rate_scale /= 2
    if checkpoint and writes:
        checkpoint.remove()
    if not progress.best_epoch:
        raise UserError(f"The fit of '{name}' is not finite; try a lower learning_rate.")
    copy_weights(best, weights)
    network.eval()
    return progress


def _rate_scale(
    group: dict[str, Any], config: TrainingConfig, progress: FitProgress, done: float
) -> float:
    if done < config.warmup:
        return done / config.warmup
    scales = {
        "constant": 1.0,
        "linear": (1 - done) / (1 - config.warmup),
        "plateau": progress.rate_scale,
    }
    return scales[group.get("schedule", config.schedule)]


def _reseed(device: torch.device, *place: int) -> None:
    """Each batch has draws of its own, so a checkpoint needs no generator's state."""
    seed = int(np.random.SeedSequence(place).generate_state(1)[0])
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.manual_seed(seed)


def _clone(weights: Weights) -> Weights:
    return {key: value.detach().clone() for key, value in weights.items()}


@contextmanager
def _swapped(weights: Weights, others: Weights) -> Iterator[None]:
    kept = _clone(weights)
    copy_weights(others, weights)
    yield
    copy_weights(kept, weights)


class _Clock:
    """Says early how long a long fit can take, then how far it is. A quick fit stays silent."""

    def __init__(self, name: str, epochs: int) -> None:
        self.name, self.epochs = name, epochs
        self.first: tuple[float, float] | None = None
        self.reported = time.monotonic()
        self.save_at = self.reported + SECONDS_BETWEEN_CHECKPOINTS
        self.has_saved = False

    def report(self, position: float, progress: FitProgress) -> None:
        now = time.monotonic()
        if self.first is None:  # the first batch pays for start-up, so the pace leaves it out
            self.first = (now, position)
        elif now - self.reported >= SECONDS_BETWEEN_REPORTS:
            self.reported = now
            pace = (now - self.first[0]) / (position - self.first[1])
            left = timedelta(seconds=round(pace * (self.epochs - position)))
            line = f"{self.name}: epoch {position:.1f} of at most {self.epochs}, up to {left} left"
            if math.isfinite(progress.best_loss):
                line += f"; validation loss {progress.best_loss:.4f}"
            log.info(line)

    def save(self, write: Callable[[], None]) -> None:
        """Write when it is due: seldom enough that a large model does not mostly write."""
        if (started := time.monotonic()) >= self.save_at:
            write()
            if not self.has_saved:
                log.info("%s: if this is stopped, the same command resumes it", self.name)
            self.has_saved = True
            now = time.monotonic()
            self.save_at = now + SECONDS_BETWEEN_CHECKPOINTS * max(1, now - started)
