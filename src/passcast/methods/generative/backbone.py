"""The causal language model and its tokenizer: pretrained with LoRA, or tiny and new."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl
import tokenizers
import torch
import transformers
from peft import LoraConfig, get_peft_model
from peft.tuners.lora import LoraLayer
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from passcast.course import Course
from passcast.errors import UserError
from passcast.methods.generative.attention_kernels import use_quick_attention
from passcast.methods.generative.config import BackboneConfig
from passcast.methods.generative.examples import pool_rows
from passcast.methods.generative.items import standardised
from passcast.methods.generative.texts import programs_of, prompts_of

END = "<|end|>"
TOKENIZER = "tokenizer.json"
TOKENS = pl.List(pl.Int64)
HEAD_WIDTH = 32
MOST_TEXTS = 20_000
MOST_LOGITS = {"cpu": 6_000_000, "cuda": 1_000_000_000}
"""At a time. On a CPU, a larger block is fetched from the operating system anew for each use."""


class Backbone(nn.Module):
    def __init__(self, model: Any, tokenizer: Any, logit_scale: float = 1) -> None:
        super().__init__()
        use_quick_attention(model)
        self.model, self.tokenizer, self.logit_scale = model, tokenizer, logit_scale
        self.end: int = tokenizer.eos_token_id
        self.table: nn.Embedding = model.get_input_embeddings()
        self.width, self.dtype = self.table.embedding_dim, self.table.weight.dtype

    def encode(self, texts: Iterable[str], opening: bool = False) -> list[list[int]]:
        """Token numbers. Text that looks like a special token stays text."""
        options = {"add_special_tokens": opening, "split_special_tokens": True, "verbose": False}
        return [self.tokenizer(text, **options).input_ids for text in texts]

    def text_of(self, tokens: list[int]) -> str:
        return str(self.tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def embed(self, tokens: Tensor) -> Tensor:
        embeddings: Tensor = self.table(tokens)
        return embeddings

    @torch.no_grad()
    def mean_embeddings(self, texts: pl.Series) -> Tensor:
        """One vector for each list of tokens."""
        return standardised(pool_rows(self.table.weight, texts))

    def hidden(self, inputs: Tensor) -> Tensor:
        """The last layer's states. Padding goes on the right, where causal attention hides it."""
        output = self.model.base_model(inputs_embeds=inputs.to(self.dtype), use_cache=False)
        states: Tensor = output.last_hidden_state
        return states

    def logits(self, states: Tensor) -> Tensor:
        logits: Tensor = self.model.get_output_embeddings()(states)
        if cap := _logit_cap(self.model):
            return cap * torch.tanh(logits / cap)
        return logits if self.logit_scale == 1 else self.logit_scale * logits

    def token_losses(self, states: Tensor, tokens: Tensor) -> Tensor:
        """The negative log-likelihood of each token, given the state that precedes it."""
        rows = max(MOST_LOGITS[states.device.type] // self.table.num_embeddings, 1)
        parts = zip(states.split(rows), tokens.split(rows), strict=True)
        return torch.cat(
            [cross_entropy(self.logits(part), target, reduction="none") for part, target in parts]
        )

    def merge_adapters(self) -> None:
        """Once they are trained, add the adapters into their layers, which then run more quickly.

        They are still there to be saved. Weights of fewer bits would round the change away.
        """
        for layer in self.modules():
            if isinstance(layer, LoraLayer) and self.dtype == torch.float32:
                layer.merge()

    def save_tokenizer(self, folder: Path) -> None:
        self.tokenizer.backend_tokenizer.save(str(folder / TOKENIZER))


def make_backbone(config: BackboneConfig, source: Course | Path, device: torch.device) -> Backbone:
    """The named model, or else a new one whose tokenizer comes from a course or a saved fit."""
    if config.backbone:
        return _pretrained(config.backbone, config, device)
    if isinstance(source, Course):
        pieces = _train_tokenizer(source, config.vocabulary)
    else:
        try:
            pieces = tokenizers.Tokenizer.from_file(str(source / TOKENIZER))
        except Exception as error:  # the library has no narrower kind
            raise ValueError(f"{TOKENIZER}: {error}") from error
    tokenizer = transformers.PreTrainedTokenizerFast(  # type: ignore[no-untyped-call]
        tokenizer_object=pieces, eos_token=END
    )
    shape = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        hidden_size=config.width,
        intermediate_size=3 * config.width,
        num_hidden_layers=config.layers,
        num_attention_heads=config.width // HEAD_WIDTH,
        tie_word_embeddings=True,
    )
    return Backbone(transformers.LlamaForCausalLM(shape), tokenizer)


def _train_tokenizer(course: Course, vocabulary: int) -> tokenizers.Tokenizer:
    """Byte pairs. A statement counts once for each step on it, as it will in training."""
    steps = course.steps.gather_every(1 + course.steps.height // MOST_TEXTS)
    prompts = prompts_of(course, steps["problem"])
    texts = [*programs_of(course, steps).drop_nulls(), *prompts["statement"] + prompts["cue"]]
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(texts, vocabulary, show_progress=False)
    tokenizer.add_special_tokens([END])
    return tokenizers.Tokenizer.from_str(tokenizer.to_str())


def _pretrained(name: str, config: BackboneConfig, device: torch.device) -> Backbone:
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model = transformers.AutoModelForCausalLM.from_pretrained(
            name, trust_remote_code=False, **loading_options(config, device)
        )
        logit_scale = _logit_scale(model)
        return Backbone(with_lora(model, config), tokenizer, logit_scale)
    except (OSError, ValueError, ImportError) as error:
        raise UserError(f"The backbone '{name}' cannot be loaded: {error}") from error


@torch.no_grad()
def _logit_scale(model: Any) -> float:
    """Some families, such as Granite, scale their logits. Each names that setting differently."""
    tokens = torch.tensor([[1, 2]], device=model.device)
    states = model.base_model(tokens, use_cache=False).last_hidden_state
    unscaled, own = model.get_output_embeddings()(states), model(tokens, use_cache=False).logits
    return float(own.float().norm() / unscaled.float().norm())


def _logit_cap(model: Any) -> float | None:
    """Gemma bends its logits to stay within this."""
    return getattr(model.config.get_text_config(), "final_logit_softcapping", None)


def loading_options(config: BackboneConfig, device: torch.device) -> dict[str, Any]:
    options = {
        "dtype": torch.float32 if config.weights == "float32" else torch.bfloat16,
        "device_map": device,
        "use_safetensors": True,  # the alternative is a pickle
    }
    if config.weights == "8-bit":
        options["quantization_config"] = transformers.BitsAndBytesConfig(load_in_8bit=True)  # type: ignore[no-untyped-call]
    return options


def with_lora(model: Any, config: BackboneConfig) -> Any:
    """The same model, frozen but for adapters on its linear layers."""
    lora = LoraConfig(
        r=config.lora_rank,
        lora_alpha=config.lora_alpha,
        lora_dropout=config.lora_dropout,
        target_modules="all-linear",
    )
    if config.recompute:
        model.gradient_checkpointing_enable({"use_reentrant": False})
    model = get_peft_model(model, lora).get_base_model()
    if config.weights == "float32":
        for layer in model.modules():
            if isinstance(layer, LoraLayer):  # PEFT would keep a float32 copy of each input
                layer.cast_input_dtype_enabled = False
    return model
