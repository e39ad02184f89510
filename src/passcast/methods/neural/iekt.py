"""IEKT (Long et al., 2021): a GRU whose reading and learning are steered by two policies."""

from typing import NamedTuple, cast

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, linear, pad

from passcast.methods.neural.batches import Batch
from passcast.methods.neural.gru import gru_step, with_gradient
from passcast.methods.neural.histories import Problems, Vocabulary
from passcast.methods.neural.layers import ItemTable, StepDetails, by_outcome, perceptron
from passcast.methods.neural.method import Network, NeuralConfig, NeuralMethod

STRIDE = 25
"""Steps whose questions go through the first layers together."""
SHARPNESS = 1e12
"""Logits this many times as large make a softmax pick the largest, and a sigmoid round."""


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
        self.details = StepDetails(config, 4 * width)

    def question(self, problems: Problems) -> Tensor:
        return torch.cat([self.item(problems), self.concepts(problems)], -1)

    def predict(self, situation: Tensor, level: Tensor) -> Tensor:
        return cast(Tensor, self.predictor(torch.cat([situation, level @ self.cognition], -1)))

    def learn(self, questions: Tensor, levels: Tensor, batch: Batch) -> Tensor:
        """What the GRU reads at each step, given the weights of its levels of sensitivity."""
        steps = by_outcome(questions, levels @ self.sensitivity, batch.passed)
        return cast(Tensor, self.details(steps, batch))

    def forward(self, batch: Batch) -> Tensor:
        states, *_ = Trace(self).run(self.question(batch.problems), batch)
        situation = torch.cat([batch.latest(states), self.question(batch.asked)], -1)
        return self.predict(situation, self.cognition_policy(situation).softmax(-1))[:, 0]

    def loss(self, batch: Batch) -> Tensor:
        """The draws go step by step, without a gradient. Given them, the rest is one pass."""
        questions = self.question(batch.problems)
        states, *choices = Trace(self).run(questions, batch)
        states = with_gradient(states, self.gru, self.learn(questions, choices[-1], batch))
        cognition, guess, sensitivity = (batch.pick(values, batch.seen) for values in choices)
        situation = torch.cat([batch.latest(states), batch.pick(questions, batch.seen)], -1)
        guess = guess[:, 0].round()
        reviewed = self.review(situation, batch.label, guess)
        surprise = cross_entropy(self.cognition_policy(situation), cognition, reduction="none")
        surprise += cross_entropy(reviewed, sensitivity, reduction="none")
        policy = (surprise * self.returns((guess == batch.label).float(), batch)).mean()
        logits = self.predict(situation, cognition)[:, 0]
        return (
            binary_cross_entropy_with_logits(logits, batch.label)
            + self.config.policy_weight * policy
        )

    def review_weights(self) -> Tensor:
        """(outcome, guess, hidden, situation): the sensitivity policy's first layer, by case.

        The paper's input holds the situation in one of two slots by the outcome, and in one of two
        more by the guess. The rest is zeros, so each case needs only the sum of two slots' weights.
        """
        weight = self.get_parameter("sensitivity_policy.0.weight")
        slots = weight.unflatten(1, (2, 2, -1)).permute(1, 2, 0, 3).flip(1)  # a pass comes first
        return cast(Tensor, slots[0][:, None] + slots[1][None])

    def review(self, situation: Tensor, outcome: Tensor, guess: Tensor) -> Tensor:
        """The logits of the levels of sensitivity, for outcomes and guesses of 0 or 1."""
        cases, order = (2 * outcome + guess).long().sort(stable=True)
        parts = situation[order].split(cases.bincount(minlength=4).tolist())
        bias, rest = self.get_parameter("sensitivity_policy.0.bias"), self.sensitivity_policy[1:]
        weights = self.review_weights().flatten(0, 1)
        logits = [rest(linear(*pair, bias)) for pair in zip(parts, weights, strict=True)]
        return torch.cat(logits)[order.argsort()]

    def returns(self, rewards: Tensor, batch: Batch) -> Tensor:
        """For each query, its row's discounted rewards from there on, over the row's length."""
        table = rewards.new_zeros(batch.passed.shape).index_put((batch.row, batch.seen), rewards)
        table = table / torch.tensor(batch.lengths).to(table.device, non_blocking=True)[:, None]
        steps = torch.arange(table.shape[1], device=table.device)
        discounts = (self.config.discount ** (steps[:, None] - steps).abs()).tril()
        return batch.pick(table @ discounts, batch.seen)


class _Known(NamedTuple):
    """What a step needs and does not depend on its state. Each has a row for each student."""

    outcome: Tensor
    cognition_bias: Tensor
    guess_bias: Tensor
    sensitivity_bias: Tensor
    dropout: Tensor
    """What the predictor's hidden units are multiplied by."""
    gates: Tensor
    """The GRU's, from all its input but the level of sensitivity."""


class Trace:
    """The network run step by step, since each choice depends on the state before it.

    A situation is a state and a question. The questions are known in advance, so their share of
    each first layer is computed for many steps at once, and a step computes only the state's.
    In training, a policy's logits get Gumbel noise and are multiplied by `SHARPNESS`. What is a
    mean in a forecast is then a draw, and the guess is 0 or 1.
    """

    @torch.no_grad()
    def __init__(self, network: IektNetwork) -> None:
        self.network, width = network, network.config.width
        self.sharpness = SHARPNESS if network.training else 1.0
        parts = network.cognition_policy, network.predictor, network.sensitivity_policy
        cognition, predictor, reviewer = (cast(nn.Linear, layers[0]) for layers in parts)
        self.last_layers = [cast(nn.Linear, layers[-1]) for layers in parts]
        self.to_cognition, self.to_guess, self.to_sensitivity = (
            self.sharpness * layer.weight.T for layer in self.last_layers
        )
        input_weight, state_weight, input_bias, state_bias = network.gru.parameters()
        self.to_gates = input_weight, input_bias
        review = network.review_weights()
        # The review is linear in the outcome and the guess: its value at 0, 0 and two slopes.
        slopes = review[1, 0] - review[0, 0], review[0, 1] - review[0, 0]
        gru = pad(state_weight, (0, 2 * width))
        blocks = gru, cognition.weight, predictor.weight[:, : 3 * width], review[0, 0], *slopes
        biases = state_bias, cognition.bias, predictor.bias, reviewer.bias
        self.sizes, weight = [len(block) for block in blocks], torch.cat(blocks)
        self.bias = pad(torch.cat(biases), (0, 24 * width))
        self.of_state, self.of_question = (
            weight[:, :width].T.contiguous(),
            weight[:, width:].clone(),
        )
        self.of_cognition = linear(network.cognition, predictor.weight[:, 3 * width :]).float()
        self.after_failure, self.after_pass = (
            linear(network.sensitivity, half).float() for half in input_weight.chunk(2, 1)
        )

    @torch.no_grad()
    def run(self, questions: Tensor, batch: Batch) -> list[Tensor]:
        """For each step: the state after it, the level of cognition, the guess, the sensitivity."""
        width, levels = self.network.config.width, self.network.config.levels
        sizes = width, levels, 1, levels
        traced = [questions.new_zeros(*batch.passed.shape, size) for size in sizes]
        inputs = [part.transpose(0, 1) for part in (questions, *self._known(questions, batch))]
        state = questions.new_zeros(len(questions), width)
        for first in range(0, questions.shape[1], STRIDE):
            # The rows are in order of length, so those that have ended are the last ones.
            rows = sum(length > first for length in batch.lengths)
            stride, state, steps = slice(first, first + STRIDE), state[:rows], []
            own_questions, *known = (part[stride, :rows] for part in inputs)
            shares = linear(own_questions.contiguous(), self.of_question, self.bias)
            self.of_state = self.of_state.to(shares.dtype)
            with torch.autocast(state.device.type, enabled=False), torch.inference_mode():
                for share, *own in zip(shares, *known, strict=True):
                    steps.append(self._step(state, share, _Known(*own)))
                    state = steps[-1][0]
            for whole, values in zip(traced, zip(*steps, strict=True), strict=True):
                whole[:rows, stride] = torch.stack(values, 1)
        return traced

    def _known(self, questions: Tensor, batch: Batch) -> _Known:
        """For all steps: each field is (B, T, ...)."""
        network, shape = self.network, batch.passed.shape
        cognition, guess, sensitivity = (last.bias.expand(*shape, -1) for last in self.last_layers)
        if network.training:
            cognition, sensitivity = _with_noise(cognition), _with_noise(sensitivity)
        without_level = network.learn(questions, torch.zeros_like(sensitivity), batch)
        ones = questions.new_ones(1).expand(*shape, len(self.to_guess))
        return _Known(
            outcome=batch.passed[..., None].float(),
            cognition_bias=self.sharpness * cognition,
            guess_bias=self.sharpness * guess,
            sensitivity_bias=self.sharpness * sensitivity,
            dropout=network.get_submodule("predictor.2")(ones),
            gates=linear(without_level, *self.to_gates).float(),
        )

    def _step(self, state: Tensor, share: Tensor, known: _Known) -> tuple[Tensor, ...]:
        first_layers = share.addmm_(state.to(share.dtype), self.of_state).float()
        from_state, policy, predictor, review, *slopes = first_layers.split(self.sizes, 1)
        cognition = known.cognition_bias.addmm(policy.relu(), self.to_cognition).softmax(-1)
        predictor = predictor.addmm(cognition, self.of_cognition).relu_().mul_(known.dropout)
        guess = known.guess_bias.addmm(predictor, self.to_guess).sigmoid_()
        review = review.addcmul(known.outcome, slopes[0]).addcmul_(guess, slopes[1]).relu_()
        sensitivity = known.sensitivity_bias.addmm(review, self.to_sensitivity).softmax(-1)
        learnt = sensitivity.mm(self.after_failure)
        learnt.lerp_(sensitivity.mm(self.after_pass), known.outcome)
        state, _ = gru_step(state, from_state, learnt.add_(known.gates))
        return state, cognition, guess, sensitivity


def _with_noise(logits: Tensor) -> Tensor:
    """Plus Gumbel noise, with which the largest logit is a draw from their softmax."""
    return logits - logits.new_empty(logits.shape).exponential_().log()


class Iekt(NeuralMethod[IektConfig]):
    config_class = IektConfig
    network_class = IektNetwork
