"""What sets each baseline apart, on cases worked out on paper."""

import math
from types import SimpleNamespace

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from passcast.methods.neural.akt import monotonic_weights
from passcast.methods.neural.attention import HIDDEN, attend, join_heads, split_heads
from passcast.methods.neural.deep_irt import DeepIrtNetwork
from passcast.methods.neural.dkt_plus import DktPlusConfig, DktPlusNetwork
from passcast.methods.neural.dkvmn import DkvmnConfig
from passcast.methods.neural.gru import with_gradient
from passcast.methods.neural.histories import Vocabulary
from passcast.methods.neural.iekt import IektConfig, IektNetwork, Trace
from passcast.methods.neural.memory import ReadThenWrite
from passcast.methods.training.hardware import seeded

VOCABULARY = Vocabulary(problems=["a", "b"], concepts=[])


def test_dkt_plus_penalises_the_change_of_every_output_but_not_of_padding():
    config = DktPlusConfig(width=1, waviness_l1=2, waviness_l2=8)
    network = DktPlusNetwork(config, VOCABULARY)
    network.output.weight.shared.data.zero_()
    network.output.weight.own.data[1] = math.log(3)  # a's output goes 1/2, 3/4, 1/4; b's stays
    waviness = network.waviness(torch.tensor([[[0.0], [1], [-1], [9]]]), lengths=[3])
    assert waviness.item() == pytest.approx((2 * (1 / 4 + 1 / 2) + 8 * (1 / 16 + 1 / 4)) / (2 * 2))


def test_dkt_plus_estimates_the_same_waviness_from_a_draw_of_items():
    whole, drawn = (
        DktPlusNetwork(DktPlusConfig(width=1, waviness_items=count), VOCABULARY) for count in (2, 1)
    )
    whole.output.weight.own.data[1] = 2
    drawn.load_state_dict(whole.state_dict())
    states = torch.tensor([[[0.0], [1], [-1]]])
    with seeded(0):
        first, second = {drawn.waviness(states, [3]).item() for _ in range(20)}
    assert (first + second) / 2 == pytest.approx(whole.waviness(states, [3]).item())


def test_the_memory_is_read_before_it_is_erased_and_added_to():
    memory = torch.tensor([[[4.0], [8]]])
    weights = torch.tensor([[[0.75, 0.25]], [[0, 1]]])
    erase, add = torch.tensor([[[1.0]], [[0.5]]]), torch.tensor([[[4.0]], [[1]]])
    reads, last = ReadThenWrite.apply(memory, weights, erase, add)
    assert reads.flatten().tolist() == [3 + 2, 8 * 0.75 + 1]
    assert last.flatten().tolist() == [4 * 0.25 + 3, 7 * 0.5 + 1]


def test_the_memorys_gradient_matches_finite_differences():
    draws = torch.Generator().manual_seed(0)
    inputs = [
        torch.rand(shape, generator=draws, dtype=torch.float64, requires_grad=True)
        for shape in [(2, 3, 4), (5, 2, 3), (5, 2, 4), (5, 2, 4)]
    ]
    assert torch.autograd.gradcheck(ReadThenWrite.apply, inputs)


def test_deep_irt_is_three_abilities_less_a_difficulty():
    network = DeepIrtNetwork(DkvmnConfig(width=1), VOCABULARY)
    for layer in (network.output, network.difficulty):
        layer.load_state_dict({"weight": torch.ones(1, 1), "bias": torch.zeros(1)})
    summary, asked = torch.tensor([[0.5], [0.25]]).atanh()
    assert network.head(summary, asked).item() == pytest.approx(3 * 0.5 - 0.25)


def test_akt_fades_a_score_by_its_gap_and_the_attention_after_it():
    scores, gaps = torch.tensor([2.0, 2, 2, 9]), torch.tensor([6.0, 3, 0, 1])
    mask = torch.tensor([0, 0, 0, HIDDEN])
    # Plain attention is a third each, so the distances are the roots of 6 * 2/3, 3 * 1/3 and 0.
    faded = torch.tensor([2 / 4, 2 / 2, 2]).softmax(0)
    weights = monotonic_weights(scores, gaps, mask, rate=torch.tensor(math.log(2)))
    assert weights.tolist() == pytest.approx([*faded.tolist(), 0])


def test_iekt_discounts_later_rewards_within_a_row():
    network = IektNetwork(IektConfig(width=1, discount=0.5), VOCABULARY)
    row, seen = torch.tensor([0, 0, 0, 0, 1]), torch.tensor([0, 1, 2, 3, 0])
    batch = SimpleNamespace(
        passed=torch.zeros(2, 4),
        lengths=[4, 1],
        row=row,
        seen=seen,
        pick=lambda values, place: values[row, place],
    )
    returns = network.returns(torch.tensor([1.0, 0, 1, 1, 1]), batch)
    assert returns.tolist() == [1.375 / 4, 0.75 / 4, 1.5 / 4, 1 / 4, 1]


def test_iekts_review_by_case_equals_the_papers_four_slots():
    with seeded(0):
        network, situation = IektNetwork(IektConfig(width=2), VOCABULARY), torch.randn(5, 6)
    outcome, guess = torch.tensor([[1.0, 0, 1, 0, 1], [1, 1, 0, 0, 1]])
    slots = torch.stack([outcome, 1 - outcome, guess, 1 - guess], -1)
    expected = network.sensitivity_policy((slots[:, :, None] * situation[:, None]).flatten(1))
    torch.testing.assert_close(network.review(situation, outcome, guess), expected)


def test_iekt_draws_levels_by_their_chances_in_training_only():
    network = IektNetwork(IektConfig(width=1, levels=2), VOCABULARY)
    for policy in (network.cognition_policy, network.sensitivity_policy):
        policy[-1].weight.data.zero_()
        policy[-1].bias.data = torch.tensor([math.log(3), 0])
    batch = SimpleNamespace(passed=torch.zeros(10_000, 2), lengths=[2] * 10_000)

    def levels(training):
        _, cognition, _, sensitivity = Trace(network.train(training)).run(
            torch.ones(10_000, 2, 2), batch
        )
        return torch.cat([cognition, sensitivity]).flatten(0, 1)

    assert levels(training=False)[0].tolist() == pytest.approx([0.75, 0.25])
    with seeded(0):
        draws = levels(training=True)
    assert draws.unique().tolist() == [0, 1]
    assert draws.mean(0).tolist() == pytest.approx([0.75, 0.25], abs=0.01)


def test_iekts_traced_states_and_their_gradient_are_those_of_pytorchs_gru():
    with seeded(0):
        network = IektNetwork(IektConfig(width=3), VOCABULARY)
        questions, slopes = torch.randn(2, 30, 6, requires_grad=True), torch.randn(2, 30, 3)
        batch = SimpleNamespace(passed=torch.randint(2, (2, 30)), lengths=[30, 30])
        traced, *_, levels = Trace(network).run(questions, batch)
    inputs = network.learn(questions, levels, batch)
    expected, found = network.gru(inputs)[0], with_gradient(traced, network.gru, inputs)
    torch.testing.assert_close(traced, expected)
    sources = [inputs, *network.gru.parameters()]
    gradients = (torch.autograd.grad(states, sources, slopes) for states in (found, expected))
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("causal", [True, False])
def test_attention_in_bands_equals_pytorchs_with_its_gradient(causal):
    with seeded(0):
        parts = [torch.randn(2, 70, 8, requires_grad=True) for _ in range(3)]
        mask = None if causal else (torch.rand(2, 1, 70, 70) < 0.5).tril(-1)
        slopes = torch.randn(2, 70, 8)
    heads = (split_heads(part, 2) for part in parts)
    expected = join_heads(scaled_dot_product_attention(*heads, mask, is_causal=causal))
    found = attend(*parts, mask, heads=2)
    torch.testing.assert_close(found, expected)
    gradients = (torch.autograd.grad(mixed, parts, slopes) for mixed in (found, expected))
    torch.testing.assert_close(*gradients)
