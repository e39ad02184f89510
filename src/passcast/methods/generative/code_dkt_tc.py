"""Code-DKT-TC, TIKTOC's baseline: its student model under a test head, with no language model."""

from pathlib import Path
from typing import Literal

import torch
from pydantic import Field
from torch import Tensor

from passcast.course import Course
from passcast.methods.generative.backbone import Backbone, make_backbone
from passcast.methods.generative.config import BackboneConfig
from passcast.methods.generative.examples import Examples
from passcast.methods.generative.items import ItemHead, Items
from passcast.methods.generative.student import StudentModel
from passcast.methods.generative.tracer import Network, Tracer


class CodeDktTcConfig(BackboneConfig):
    knowledge_rate: float = Field(1.5e-3, gt=0)
    schedule: Literal["constant", "linear", "plateau"] = "plateau"


class CodeDktTcNetwork(Network):
    """sigmoid(W_p [p; h]), where p is the mean embedding of the next problem's statement."""

    def __init__(self, config: CodeDktTcConfig, items: Items, backbone: Backbone) -> None:
        super().__init__()
        del backbone.model  # only the embeddings are read
        self.config, self.backbone = config, backbone
        self.student = StudentModel(config, items, backbone.width)
        self.head = ItemHead(len(items), 2 * backbone.width)

    def pretrain(self, training: Course, validation: Course, rates: Tensor) -> None:
        self.student.pretrain(training, validation)
        self.head.start_from(rates)

    def prepare(self, course: Course, examples: Examples) -> Examples:
        examples = self.backbone.with_prompts(course, examples, self.config.statement_tokens)
        return self.student.prepare(course, examples)

    def logits(self, batch: Examples) -> Tensor:
        problems = self.backbone.mean_embeddings(batch.asked["prompt"])
        summaries = torch.cat([problems, self.student(batch, self.backbone)], dim=1)
        logits: Tensor = self.head(summaries, batch.asked["item"])
        return logits

    def save_extras(self, folder: Path) -> None:
        self.backbone.save_tokenizer(folder)


class CodeDktTc(Tracer[CodeDktTcConfig, CodeDktTcNetwork]):
    config_class = CodeDktTcConfig

    def build(self, source: Course | Path) -> CodeDktTcNetwork:
        backbone = make_backbone(self.config, source, self.device)
        return CodeDktTcNetwork(self.config, self.items, backbone)
