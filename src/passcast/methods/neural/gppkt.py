"""GPPKT: a knowledge graph, a VAE over attempts and an IRT ability, fed to an attentive LSTM."""

from pathlib import Path
from typing import cast

import numpy as np
import polars as pl
import torch
from pydantic import BaseModel, Field
from torch import Tensor, nn

from passcast.concepts import graph_of, problem_concepts
from passcast.course import Course
from passcast.course.ids import problem_rows, rows_of
from passcast.methods.neural.ability import Difficulties, ability
from passcast.methods.neural.batches import Batch
from passcast.methods.neural.histories import Features, Problems, Vocabulary
from passcast.methods.neural.layers import (
    Dropout,
    EarlierAttention,
    ItemOutput,
    ItemTable,
    Lstm,
    StepDetails,
    by_outcome,
)
from passcast.methods.neural.method import Network, NeuralConfig, NeuralMethod
from passcast.methods.neural.rotate import embed_graph
from passcast.methods.neural.vae import Vae, answer_sequences
from passcast.methods.training.hardware import seeded
from passcast.methods.training.weights import load_weights, save_weights


class GppktConfig(NeuralConfig):
    graph: bool = True
    vae: bool = True
    ability: bool = True
    """The three switches of the paper's Table 4."""
    graph_dimensions: int = Field(16, ge=1)
    """Complex ones, so an exercise's vector has twice as many numbers."""
    type_weight: float = Field(0.5, ge=0)
    """Lambda in Eq. 2."""
    sequence_length: int = Field(8, ge=1)
    """N in Eq. 5. Later attempts are cut off."""
    latents: int = Field(4, ge=1)
    answer_width: int = Field(8, ge=1)
    """K in Eq. 10."""
    pretraining_updates: int = Field(300, ge=1)
    """For the graph's vectors, and for the VAE."""


class GppktNetwork(Network[GppktConfig]):
    def __init__(self, config: GppktConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        width, exercise = config.width, 2 * config.graph_dimensions
        self.plain = None if config.graph else ItemTable(vocabulary, config.items, exercise)
        inputs = exercise + config.vae * config.latents + config.answer_width + config.ability
        self.details = StepDetails(config, inputs)
        self.lstm = Lstm(inputs, width)
        self.attention = EarlierAttention(width, width)
        self.gate = nn.Linear(2 * width, width)
        self.dropout = Dropout(config.dropout)
        self.output = ItemOutput(vocabulary, config.items, width)

    def exercise(self, problems: Problems) -> Tensor:
        return self.plain(problems) if self.plain else problems.features

    def learning_state(self, batch: Batch) -> Tensor:
        """Eq. 10: [e, z, ones, theta] after a pass, and [zeros, e, z, theta] after a failure."""
        latents, theta = batch.features.tensor_split([self.config.vae * self.config.latents], -1)
        answer = batch.passed[..., None].float().expand(-1, -1, self.config.answer_width)
        item = torch.cat([self.exercise(batch.problems), latents], -1)
        return torch.cat([by_outcome(item, answer, batch.passed), theta], -1)

    def knowledge_state(self, learning: Tensor) -> Tensor:
        current = self.lstm(learning).float()  # Eq. 11
        historical = self.attention(current)  # Eq. 12 and 13
        gate = self.gate(torch.cat([current, historical], -1)).float().sigmoid()
        return cast(Tensor, historical.lerp(current, gate))  # Eq. 14

    def forward(self, batch: Batch) -> Tensor:
        learning = self.details(self.learning_state(batch), batch)
        state = batch.latest(self.knowledge_state(learning))
        return self.head(self.dropout(state), batch.asked)

    def head(self, state: Tensor, asked: Problems) -> Tensor:
        return cast(Tensor, self.output(state, asked))  # Eq. 15


class _Pretrained(BaseModel):
    concept_vectors: dict[str, list[float]]
    difficulties: Difficulties


class Gppkt(NeuralMethod[GppktConfig]):
    """The graph's vectors and the VAE are trained first, and then stay as they are.

    A new problem's input comes from its concepts and difficulty, and its output is the shared one.
    """

    config_class = GppktConfig
    network_class = GppktNetwork

    def prepare(self, course: Course, training: pl.Series) -> None:
        config, vectors = self.config, {}
        updates, seed = config.pretraining_updates, config.seed
        if config.graph and course.concepts.height:
            graph = graph_of(course)
            table = embed_graph(graph, config.graph_dimensions, config.type_weight, updates, seed)
            vectors = dict(zip(graph.concepts, table.tolist(), strict=True))
        difficulties = Difficulties.estimate(course.problems, course.steps.filter(training))
        self.pretrained = _Pretrained(concept_vectors=vectors, difficulties=difficulties)
        self._build_vae()
        if config.vae:
            sequences = answer_sequences(course, config.sequence_length)
            self.vae.learn(sequences[training.to_torch()], updates, seed)

    def describe_problems(self, course: Course) -> Features:
        """Eq. 3: the sum of the concepts' vectors."""
        sums = np.zeros((course.problems.height, 2 * self.config.graph_dimensions), np.float32)
        if vectors := self.pretrained.concept_vectors:
            tags = problem_concepts(course).filter(pl.col("concept").is_in(list(vectors)))
            problem = problem_rows(course, tags["problem"])
            concept = rows_of(tags["concept"], pl.Series(list(vectors)))
            np.add.at(sums, problem, np.array(list(vectors.values()))[concept])
        return sums

    def describe_steps(self, course: Course) -> Features:
        """z and theta, each if it is switched on."""
        parts = [super().describe_steps(course)]
        if self.config.vae:
            parts.append(
                self.vae.latents(answer_sequences(course, self.config.sequence_length)).numpy()
            )
        if self.config.ability:
            parts.append(ability(course, self.pretrained.difficulties).to_numpy()[:, None])
        return np.hstack(parts, dtype=np.float32)

    def explain_steps(self, course: Course) -> pl.DataFrame:
        """student, step, problem, and what the model makes of the step's attempts.

        That is `ability` and, with the VAE, the arrays `sequence`, `latent` and `reconstruction`.
        """
        table = course.steps.select(
            "student", "step", "problem", ability=ability(course, self.pretrained.difficulties)
        )
        if not self.config.vae:
            return table
        sequences = answer_sequences(course, self.config.sequence_length)
        latents = self.vae.latents(sequences)
        return table.with_columns(
            sequence=sequences.float().numpy(),
            latent=latents.numpy(),
            reconstruction=self.vae.decoder(latents).sigmoid().detach().numpy(),
        )

    def save(self, folder: Path) -> None:
        super().save(folder)
        (folder / "pretrained.json").write_text(self.pretrained.model_dump_json(), encoding="utf-8")
        save_weights(self.vae.state_dict(), folder / "vae.safetensors")

    def load(self, folder: Path) -> None:
        super().load(folder)
        self.pretrained = _Pretrained.model_validate_json((folder / "pretrained.json").read_bytes())
        self._build_vae()
        load_weights(self.vae.state_dict(), folder / "vae.safetensors")

    def _build_vae(self) -> None:
        with seeded(self.config.seed):
            self.vae = Vae(self.config.sequence_length, self.config.latents)
