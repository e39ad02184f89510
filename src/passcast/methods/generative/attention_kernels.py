"""PyTorch's attention, steered clear of the kernels that are slow on short, uneven texts."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

NAME = "passcast"
KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
SHORT_TEXT = 1024
"""In tokens. Beyond it, a table of all pairs of tokens would take too much memory."""


def _attend(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    **options: Any,
) -> tuple[Tensor, None]:
    if query.is_cuda:
        with sdpa_kernel(KERNELS):  # cuDNN's is planned anew for each length
            return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    if torch.is_autocast_enabled("cpu") and _is_short_and_plain(query, attention_mask, options):
        return _attend_by_products(query, key, value, options.get("scaling")), None
    with torch.autocast("cpu", enabled=False):  # the fused kernel is no quicker in bfloat16
        parts = query.float(), key.float(), value.float()
        if query.shape[2] == 1:
            output = _attend_from_one_token(*parts, attention_mask, options.get("scaling"))
        else:
            output, _ = sdpa_attention_forward(module, *parts, attention_mask, **options)
    return output.to(value.dtype), None


def _is_short_and_plain(query: Tensor, mask: Tensor | None, options: dict[str, Any]) -> bool:
    """Without a mask, attention is causal over the whole text."""
    return mask is None and not options.get("dropout") and query.shape[2] <= SHORT_TEXT


def _attend_by_products(query: Tensor, key: Tensor, value: Tensor, scale: float | None) -> Tensor:
    """Causal attention as two matrix products. In bfloat16, that is thrice as fast as fused."""
    examples, heads, tokens, width = query.shape
    grouped = (query * (scale or width**-0.5)).reshape(examples, key.shape[1], -1, width)
    scores = grouped @ key.mT
    future = scores.new_full((tokens, tokens), -torch.inf).triu(1)
    weights = scores.add_(future.repeat(heads // key.shape[1], 1)).softmax(-1)
    return (weights @ value).reshape(examples, heads, tokens, -1).transpose(1, 2).contiguous()


def _attend_from_one_token(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scale: float | None
) -> Tensor:
    """Heads that share their keys ask together, so decoding copies no cache for each of them."""
    examples, heads, _, width = query.shape
    grouped = query.reshape(examples, key.shape[1], -1, width)
    output = scaled_dot_product_attention(grouped, key, value, mask, scale=scale)
    return output.reshape(examples, 1, heads, -1)


def use_quick_attention(model: Any) -> None:
    """A model with another kind of attention keeps its own."""
    if model.config._attn_implementation == "sdpa":
        AttentionInterface.register(NAME, _attend)
        AttentionMaskInterface.register(NAME, sdpa_mask)
        model.set_attn_implementation(NAME)
