"""The methods that read statements through a backbone and programs through ASTNN."""

from pathlib import Path
from typing import Generic, TypeVar

import polars as pl

from passcast.course import Course
from passcast.methods.generative.backbone import TOKENS, Backbone, make_backbone
from passcast.methods.generative.config import BackboneConfig
from passcast.methods.generative.examples import Examples
from passcast.methods.generative.items import Items
from passcast.methods.generative.method import CodeMethod, CodeNetwork
from passcast.methods.generative.texts import prompts_of
from passcast.methods.training.hardware import limit_kernel_caches
from passcast.terms import Target

CUE_TOKENS = 32


class BackboneNetwork(CodeNetwork):
    def __init__(self, config: BackboneConfig, items: Items, backbone: Backbone) -> None:
        super().__init__()
        self.config, self.items, self.backbone = config, items, backbone

    def prepare(self, course: Course, examples: Examples) -> Examples:
        """Both frames get the tokens of their problem's `statement` and `cue`, and the `prompt`
        that the two make.
        """
        problems = pl.concat([examples.asked["problem"], examples.past["problem"]]).unique()
        texts = prompts_of(course, problems)
        statements = self.backbone.encode(texts["statement"], opening=True)
        cues = self.backbone.encode(texts["cue"])
        prompts = texts.select(
            "problem",
            statement=pl.Series(statements, dtype=TOKENS).list.head(self.config.statement_tokens),
            cue=pl.Series(cues, dtype=TOKENS).list.tail(CUE_TOKENS),
        ).with_columns(prompt=pl.concat_list("statement", "cue"))
        asked, past = (
            frame.join(prompts, on="problem", maintain_order="left")
            for frame in (examples.asked, examples.past)
        )
        return Examples(asked, past)


ConfigT = TypeVar("ConfigT", bound=BackboneConfig)
NetworkT = TypeVar("NetworkT", bound=BackboneNetwork)


class BackboneMethod(CodeMethod[ConfigT, NetworkT], Generic[ConfigT, NetworkT]):
    network_class: type[NetworkT]

    def __init__(self, config: ConfigT, target: Target) -> None:
        super().__init__(config, target)
        self.uses_outcomes = config.reads_outcomes
        if config.backbone:
            limit_kernel_caches()  # here, since a comparison makes every method before it fits any

    def build(self, source: Course | Path) -> NetworkT:
        backbone = make_backbone(self.config, source, self.device)
        return self.network_class(self.config, self.items, backbone)

    def fit(self, course: Course) -> None:
        super().fit(course)
        self.network.backbone.merge_adapters()

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.network.backbone.merge_adapters()

    def save(self, folder: Path) -> None:
        super().save(folder)
        if not self.config.backbone:
            self.network.backbone.save_tokenizer(folder)
