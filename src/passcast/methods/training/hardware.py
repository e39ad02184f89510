"""Where and in what precision the networks run."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import torch
from torch import nn
from torch.overrides import TorchFunctionMode

from passcast.errors import UserError

DeviceName = Literal["auto", "cpu", "cuda"]
Precision = Literal["auto", "float32", "bfloat16"]

LARGEST_COUNTED_BLOCK = 31 * 2**20
"""In bytes. glibc ignores a freed block of over 32 MiB."""
CACHED_KERNELS = 128
"""Enough for the shapes of one batch. The default is 1,024."""

_cudnn_lock = threading.RLock()  # its flags belong to the whole process


def choose_device(name: DeviceName = "auto") -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("PyTorch finds no CUDA device here; set device to auto or cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def keep_freed_memory() -> None:
    """Stop the C library from giving each batch's memory back, only to fetch it again.

    glibc keeps twice the size of the largest block that has been freed; see mallopt(3). This frees
    one, at no cost, since it is never written to.
    """
    torch.empty(LARGEST_COUNTED_BLOCK, dtype=torch.uint8, device="cpu")


def limit_kernel_caches() -> None:
    """oneDNN keeps a compiled kernel for each shape, which takes gigabytes on texts of any length.

    It and PyTorch each have a cache, and read its size when they first use it.
    """
    for name in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(name, str(CACHED_KERNELS))


class OneDnnLinearLayers(TorchFunctionMode):
    """Inside this block, oneDNN runs a CPU's float32 linear layers. It is for inference only.

    PyTorch would give them to Intel's MKL, which has half the speed on AMD processors.
    """

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: Any,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        if function is nn.functional.linear and _suits_onednn(args[0]):
            return function(args[0].to_mkldnn(), *args[1:], **kwargs or {}).to_dense()
        return function(*args, **kwargs or {})


def _suits_onednn(inputs: torch.Tensor) -> bool:
    available: bool = torch.backends.mkldnn.is_available()
    return available and inputs.is_cpu and inputs.dtype == torch.float32 and inputs.numel() > 0


def mixed_precision(device: torch.device, precision: Precision = "auto") -> torch.autocast:
    """Matrix products in bfloat16; with `auto`, only on hardware that has it natively."""
    return torch.autocast(device.type, torch.bfloat16, enabled=_uses_bfloat16(device, precision))


@contextmanager
def frozen_in_bfloat16(network: nn.Module, precision: Precision) -> Iterator[None]:
    """Round frozen linear layers once, which `mixed_precision` would do again for each batch."""
    frozen = [
        layer.weight
        for layer in network.modules()
        if isinstance(layer, nn.Linear)
        and layer.weight.dtype == torch.float32
        and not layer.weight.requires_grad
        and _uses_bfloat16(layer.weight.device, precision)
    ]
    originals = [weight.data for weight in frozen]
    try:
        for weight in frozen:
            weight.data = weight.data.bfloat16()
        yield
    finally:
        for weight, original in zip(frozen, originals, strict=True):
            weight.data = original


def _uses_bfloat16(device: torch.device, precision: Precision) -> bool:
    if precision != "auto":
        return precision == "bfloat16"
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.cpu._is_avx512_bf16_supported()


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Fix PyTorch's random draws inside the block, and leave the caller's as they were."""
    with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """True float32. cuDNN's recurrent layers round to ten bits, differently for each batch."""
    if device.type == "cuda":
        with _cudnn_lock, torch.backends.cudnn.flags(enabled=False):
            yield
    else:
        yield
