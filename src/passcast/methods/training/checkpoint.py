"""The state of a fit in progress, as one safetensors file."""

import hashlib
import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel, ConfigDict
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from passcast.course import Course
from passcast.methods.interface import Method
from passcast.methods.source_digest import source_digest
from passcast.methods.training.weights import Weights
from passcast.storage import atomic_file, cache_folder


class FitProgress(BaseModel):
    """How far a fit is, and how well it has done on the validation students."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    epochs: int = 0
    batches: int = 0
    """Finished batches of the epoch in progress."""
    best_epoch: int = 0
    best_loss: float = math.inf
    rate_scale: float = 1.0


class Checkpoint:
    """A file in the cache, whose name changes with all that decides the fit.

    Most fits end before they write one, so the course's digest is worked out only when needed.
    """

    def __init__(self, method: Method[Any], course: Course, processes: int = 1) -> None:
        kind = type(method)
        identity = (kind, source_digest(kind), method.target, method.config, processes)
        self.prefix = hashlib.sha256(repr(identity).encode()).hexdigest()[:24]
        self.folder, self.course = cache_folder("checkpoints"), course

    @property
    def path(self) -> Path:
        return self.folder / f"{self.prefix}-{self.course.fingerprint[:24]}.safetensors"

    def exists(self) -> bool:
        return any(self.folder.glob(f"{self.prefix}-*")) and self.path.exists()

    def remove(self) -> None:
        if self.exists():
            self.path.unlink(missing_ok=True)

    def write(
        self, progress: FitProgress, optimizer: torch.optim.Optimizer, **weights: Weights
    ) -> None:
        moments = {str(key): state for key, state in optimizer.state_dict()["state"].items()}
        tensors = {
            f"{part}/{name}": tensor.detach().contiguous()
            for part, named in (weights | moments).items()
            for name, tensor in named.items()
        }
        with atomic_file(self.path) as draft:
            save_file(tensors, draft, metadata={"progress": progress.model_dump_json()})

    @torch.no_grad()
    def read(self, optimizer: torch.optim.Optimizer, **weights: Weights) -> FitProgress:
        """Restore the optimizer and the weights in place."""
        moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
        with safe_open(self.path, "pt") as file:
            for key in file.keys():  # noqa: SIM118 (not a dict)
                part, name = key.split("/", 1)
                if part in weights:
                    weights[part][name].copy_(file.get_tensor(key))
                else:
                    moments[int(part)][name] = file.get_tensor(key).clone()
            progress = FitProgress.model_validate_json(file.metadata()["progress"])
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        return progress
