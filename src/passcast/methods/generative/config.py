"""Settings, and the presets that fill them in for a backbone's size."""

from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field, field_validator, model_validator

from passcast.methods.extra_inputs import ExtraInputsConfig
from passcast.methods.training.loop import TrainingConfig

Presets = dict[str, dict[str, Any]]


class CodeConfig(TrainingConfig, ExtraInputsConfig):
    batch_size: int = Field(32, ge=1)
    """Steps to forecast in one update, on each process."""
    batch_tokens: int | None = Field(None, ge=1)
    """A batch of long texts is cut to this many tokens, which bounds the memory of training."""
    dropout: float = Field(0.2, ge=0, lt=1)
    """On the LSTM's inputs."""
    knowledge_rate: float | None = Field(None, gt=0)
    """In place of `learning_rate`, for the LSTM and its inputs."""
    head_rate: float | None = Field(None, gt=0)
    """In place of `learning_rate`, for the test head and the alignment."""
    clip: float | None = Field(1.0, gt=0)


class BackboneConfig(CodeConfig):
    """The defaults are the `tiny` preset. A setting that is given overrides its preset's."""

    PRESETS: ClassVar[Presets] = {
        "small": {"backbone": "HuggingFaceTB/SmolLM2-135M-Instruct"},
        "paper": {
            "backbone": "meta-llama/Meta-Llama-3-8B-Instruct",
            "weights": "8-bit",
            "epochs": 20,
            "dropout": 0.0,
        },
    }

    preset: Literal["tiny", "small", "paper"] = "tiny"
    """With a `backbone`, the default is `small`."""
    backbone: str | None = Field(None, min_length=1)
    """A causal language model, by its name on the Hugging Face hub or its folder."""
    weights: Literal["float32", "bfloat16", "8-bit"] = "float32"
    """How a pretrained backbone's frozen weights are held."""
    lora_rank: int = Field(16, ge=1)
    lora_alpha: int = Field(32, ge=1)
    lora_dropout: float = Field(0.0, ge=0, lt=1)
    recompute: bool = False
    """Recompute a pretrained backbone's activations in the backward pass, to save memory."""
    width: int = Field(128, ge=32, multiple_of=32)
    """This and the next two shape the new transformer that stands in for a `backbone`."""
    layers: int = Field(3, ge=1)
    vocabulary: int = Field(1024, ge=256)
    statement_tokens: int = Field(384, ge=1)
    """Of a longer statement, the beginning is read."""
    knowledge_width: int | None = Field(None, ge=1)
    """Of the LSTM. By default it is the backbone's, as in the paper."""
    astnn_width: int = Field(64, ge=2, multiple_of=2)
    astnn_epochs: int = Field(12, ge=1)
    embed_programs: bool = False
    """Whether the LSTM also sees each past program's mean token embedding. The paper's does not."""
    feed_outcomes: bool = False
    """Whether the LSTM also sees which tests each past step passed. The paper's does not."""

    @property
    def reads_outcomes(self) -> bool:
        return self.feed_outcomes or self.extra_inputs

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        preset = given.get("preset", "small" if given.get("backbone") else "tiny")
        return {"preset": preset} | cls.PRESETS.get(str(preset), {}) | dict(given)

    @field_validator("backbone")
    @classmethod
    def _find_folder(cls, name: str | None) -> str | None:
        """A saved model must find its backbone from any working folder."""
        folder = Path(name).expanduser() if name else None
        return str(folder.resolve()) if folder and folder.is_dir() else name


class GeneratorConfig(BackboneConfig):
    """`learning_rate` is the backbone's."""

    PRESETS: ClassVar[Presets] = {
        "small": BackboneConfig.PRESETS["small"]
        | {
            "epochs": 2,
            "batch_size": 4,
            "batch_tokens": 1024,
            "previous_program_tokens": 96,
            "knowledge_width": 64,
            "embed_programs": True,
            "learning_rate": 1e-3,
            "knowledge_rate": 5e-5,
            "head_rate": 1e-4,
            "weight_decay": 0.01,
        },
        "paper": BackboneConfig.PRESETS["paper"]
        | {
            "lora_rank": 128,
            "lora_alpha": 256,
            "lora_dropout": 0.05,
            "recompute": True,
            "learning_rate": 1e-5,
            "knowledge_rate": 5e-5,
            "head_rate": 1e-4,
            "weight_decay": 0.01,
        },
    }

    BEFORE_ADDED: ClassVar[dict[str, Any]] = {
        "previous_program_tokens": 0,
        "knowledge_width": None,
        "embed_programs": False,
        "batch_tokens": None,
    }

    epochs: int = Field(16, ge=1)
    patience: int = Field(5, ge=1)
    learning_rate: float = Field(3e-3, gt=0)
    knowledge_rate: float | None = Field(1e-3, gt=0)
    head_rate: float | None = Field(1e-3, gt=0)
    weight_decay: float = Field(0.1, ge=0)
    schedule: Literal["constant", "linear", "plateau"] = "linear"
    warmup: float = Field(0.05, ge=0, lt=1)
    code_tokens: int = Field(512, ge=1)
    """Of a longer program the beginning is learned, and no forecast is longer."""
    previous_program_tokens: int = Field(0, ge=0)
    """The prompt shows this much of the student's latest program. The paper's shows none."""
    knowledge: bool = True
    """Without it, the prompt is the statement alone: the paper's No Knowledge Estimation."""
