"""Greedy decoding from prompt embeddings, in batches and with a cache."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from passcast.methods.generative.backbone import Backbone

CACHE_NAMES = {"cache", "past_key_values", "cache_params"}  # by model and Transformers release


def decode(backbone: Backbone, prompts: list[Tensor], limit: int) -> list[list[int]]:
    """The tokens that follow each prompt, before the end token and at most `limit` of them.

    A finished program leaves the batch, so no work goes into waiting for the longest one.
    """
    inputs = pad_sequence(prompts, batch_first=True, padding_side="left").to(backbone.dtype)
    sizes = torch.tensor([len(prompt) for prompt in prompts], device=inputs.device)
    positions = torch.arange(-inputs.shape[1], 0, device=inputs.device) + sizes[:, None]
    visible, positions = positions >= 0, positions.clamp(min=0)
    programs: list[list[int]] = [[] for _ in prompts]
    writing = programs
    cache: dict[str, Any] = {}
    for _ in range(limit):
        output = backbone.model.base_model(
            inputs_embeds=inputs,
            attention_mask=visible,
            position_ids=positions,
            use_cache=True,
            **cache,
        )
        cache = {name: value for name, value in output.items() if name in CACHE_NAMES}
        tokens = backbone.logits(output.last_hidden_state[:, -1]).argmax(1)
        going = (tokens != backbone.end).nonzero()[:, 0]
        if len(going) == 0:
            break
        if len(going) < len(tokens):
            writing = [writing[row] for row in going.tolist()]
            tokens, visible, positions = tokens[going], visible[going], positions[going]
            for layers in cache.values():
                layers.reorder_cache(going)
        for program, token in zip(writing, tokens.tolist(), strict=True):
            program.append(token)
        inputs, positions = backbone.embed(tokens[:, None]), positions[:, -1:] + 1
        visible = torch.nn.functional.pad(visible, (0, 1), value=True)
    return programs
