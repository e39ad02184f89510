"""IEKT (Long et al., 2021): a GRU whose reading and learning are steered by two policies."""

from typing import cast

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from passcast.methods.neural.batches import Batch
from passcast.methods.neural.histories import Problems, Vocabulary
from passcast.methods.neural.layers import ItemTable, by_outcome, perceptron
from passcast.methods.neural.method import Network, NeuralConfig, NeuralMethod


class IektConfig(NeuralConfig):
    batch_steps: int = Field(6400, ge=1)
    """Twice the others', since the draws go step by step whatever the size."""
    levels: int = Field(10, ge=1)
    """How many levels of cognition, and of sensitivity, the policies choose from."""
    discount: float = Field(0.93, ge=0, le=1)
    policy_weight: float = Field(40.0, ge=0)


class IektNetwork(Network[IektConfig]):
    """Training draws each level and rewards right guesses (REINFORCE).

    A forecast puts the mean in place of each draw and guess, so it is deterministic.
    """

    def __init__(self, config: IektConfig, vocabulary: Vocabulary) -> None:
        super().__init__(config, vocabulary)
        width, levels = config.width, config.levels
        self.item = ItemTable(vocabulary, config.items, width)
        self.concepts = ItemTable(vocabulary, "concept", width)
        self.cognition = nn.Parameter(0.3 * torch.randn(levels, 2 * width))
        self.sensitivity = nn.Parameter(0.3 * torch.randn(levels, 2 * width))
        self.cognition_policy = perceptron(3 * width, 3 * width, levels)
        self.sensitivity_policy = perceptron(12 * width, 12 * width, levels)
        self.predictor = perceptron(5 * width, 5 * width, 1, dropout=config.dropout)
        self.gru = nn.GRU(4 * width, width, batch_first=True)

    def question(self, problems: Problems) -> Tensor:
        return torch.cat([self.item(problems), self.concepts(problems)], -1)

    def choose(self, logits: Tensor) -> Tensor:
        """A weight for each level: one draw in training, and otherwise the chances."""
        chances = logits.softmax(-1)
        if not self.training:
            return chances
        race = chances.div_(torch.empty_like(chances).exponential_())
        return race.eq_(race.amax(-1, keepdim=True))

    def predict(self, situation: Tensor, level: Tensor) -> Tensor:
        return cast(Tensor, self.predictor(torch.cat([situation, level @ self.cognition], -1)))

    def learn(self, question: Tensor, level: Tensor, passed: Tensor) -> Tensor:
        return by_outcome(question, level @ self.sensitivity, passed)

    @torch.no_grad()
    def trace(self, questions: Tensor, passed: Tensor) -> list[Tensor]:
        """For each step: the state after it, the level of cognition, the guess, the sensitivity."""
        state = questions.new_zeros(len(questions), self.config.width)
        weights, steps = list(self.gru.parameters()), []
        for question, outcome in zip(questions.unbind(1), passed.unbind(1), strict=True):
            situation = torch.cat([state, question], -1)
            cognition = self.choose(self.cognition_policy(situation))
            chance = self.predict(situation, cognition)[:, 0].sigmoid()
            guess = chance.round() if self.training else chance
            sensitivity = self.choose(self.sensitivity_policy(_review(situation, outcome, guess)))
            state = torch.gru_cell(self.learn(question, sensitivity, outcome), state, *weights)
            steps.append((state, cognition, guess, sensitivity))
        return [torch.stack(values, 1) for values in zip(*steps, strict=True)]

    def forward(self, batch: Batch) -> Tensor:
        states, *_ = self.trace(self.question(batch.problems), batch.passed.float())
        situation = torch.cat([batch.latest(states), self.question(batch.asked)], -1)
        return self.predict(situation, self.choose(self.cognition_policy(situation)))[:, 0]

    def loss(self, batch: Batch) -> Tensor:
        """The draws go step by step, without a gradient. Given them, the rest is one pass."""
        questions, passed = self.question(batch.problems), batch.passed.float()
        with torch.autocast(passed.device.type, enabled=False):  # these products are too small
            _, *choices = self.trace(questions, passed)
            states, _ = self.gru(self.learn(questions, choices[-1], passed))
        cognition, guess, sensitivity = (batch.pick(values, batch.seen) for values in choices)
        situation = torch.cat([batch.latest(states), batch.pick(questions, batch.seen)], -1)
        review = _review(situation, batch.label, guess)
        surprise = cross_entropy(self.cognition_policy(situation), cognition, reduction="none")
        surprise += cross_entropy(self.sensitivity_policy(review), sensitivity, reduction="none")
        policy = (surprise * self.returns((guess == batch.label).float(), batch)).mean()
        logits = self.predict(situation, cognition)[:, 0]
        return (
            binary_cross_entropy_with_logits(logits, batch.label)
            + self.config.policy_weight * policy
        )

    def returns(self, rewards: Tensor, batch: Batch) -> Tensor:
        """For each query, its row's discounted rewards from there on, over the row's length."""
        table = rewards.new_zeros(batch.passed.shape).index_put((batch.row, batch.seen), rewards)
        table = table / torch.tensor(batch.lengths).to(table.device, non_blocking=True)[:, None]
        steps = torch.arange(table.shape[1], device=table.device)
        discounts = (self.config.discount ** (steps[:, None] - steps).abs()).tril()
        return batch.pick(table @ discounts, batch.seen)


def _review(situation: Tensor, outcome: Tensor, guess: Tensor) -> Tensor:
    """The situation in one of two slots by the outcome, and in one of two more by the guess."""
    slots = torch.stack([outcome, 1 - outcome, guess, 1 - guess], -1)
    return (slots[:, :, None] * situation[:, None]).flatten(1)


class Iekt(NeuralMethod[IektConfig]):
    config_class = IektConfig
    network_class = IektNetwork
