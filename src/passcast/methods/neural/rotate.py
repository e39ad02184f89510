"""RotatE-TA: vectors for the concepts of a prerequisite graph (GPPKT's Eq. 1 and 2)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from passcast.concepts import Graph
from passcast.methods.training.hardware import seeded
from passcast.methods.training.loop import TrainingConfig, train

MARGIN = 6.0
NEGATIVES = 8
"""For each edge and update: this many false heads, and as many false tails."""


class RotateTa(nn.Module):
    """A concept is a complex vector, and "is a prerequisite of" rotates each coordinate."""

    def __init__(self, topics: Tensor, dimensions: int, type_weight: float) -> None:
        super().__init__()
        self.topics, self.type_weight = topics, type_weight
        spread = (MARGIN + 2) / dimensions
        self.vectors = nn.Parameter(
            torch.empty(len(topics), dimensions, 2).uniform_(-spread, spread)
        )
        self.phase = nn.Parameter(torch.empty(dimensions).uniform_(-torch.pi, torch.pi))

    def distance(self, heads: Tensor, tails: Tensor) -> Tensor:
        """Eq. 2, with RotatE's norm: the sum of the coordinates' moduli."""
        vectors = torch.view_as_complex(self.vectors)
        rotated, moduli = vectors * torch.exp(1j * self.phase), vectors.abs()
        same_topic = self.topics[heads] == self.topics[tails]  # Eq. 1
        unlike = (moduli[heads] - moduli[tails]).abs().sum(-1)
        distance = (rotated[heads] - vectors[tails]).abs().sum(-1)
        return distance + self.type_weight * unlike * same_topic

    def loss(self, edges: Tensor) -> Tensor:
        """RotatE's: edges should fall within the margin, and the likeliest false ones outside."""
        heads, tails = edges[:, :1], edges[:, 1:]
        others = torch.randint(len(self.topics), (len(edges), NEGATIVES))
        false = torch.cat([self.distance(others, tails), self.distance(heads, others)], -1)
        hardest = (-false).detach().softmax(-1)
        misplaced = (hardest * logsigmoid(false - MARGIN)).sum(-1)
        return -(logsigmoid(MARGIN - self.distance(heads, tails)[:, 0]) + misplaced).mean()


def embed_graph(
    graph: Graph, dimensions: int, type_weight: float, updates: int, seed: int
) -> Tensor:
    """For each of `graph.concepts`, 2 `dimensions` real numbers, which are about 1 in size."""
    number = {concept: index for index, concept in enumerate(graph.concepts)}
    topics = np.unique([graph.topics[concept] for concept in number], return_inverse=True)[1]
    edges = torch.tensor([[number[head], number[tail]] for head, tail in graph.edges])
    with seeded(seed):
        model = RotateTa(torch.from_numpy(topics), dimensions, type_weight)
    if graph.edges:
        config = TrainingConfig(seed=seed, epochs=1, learning_rate=0.05, schedule="linear")
        train(model, lambda _: [edges] * updates, model.loss, None, config, name="RotatE-TA")
    vectors = model.vectors.detach().flatten(1)
    return vectors / vectors.square().mean().sqrt()
