"""A GRU in parts, for a network that makes each step's input from the state before it."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from passcast.methods.neural.layers import delayed


def gru_step(state: Tensor, from_state: Tensor, from_input: Tensor) -> tuple[Tensor, Tensor]:
    """The next state and the update gate, given the two linear layers' outputs (..., 3 H)."""
    state_reset, state_update, state_new = from_state.chunk(3, -1)
    reset, update, new = from_input.chunk(3, -1)
    reset, update = (reset + state_reset).sigmoid(), (update + state_update).sigmoid()
    return new.addcmul(reset, state_new).tanh().lerp(state, update), update


def with_gradient(states: Tensor, gru: nn.GRU, inputs: Tensor) -> Tensor:
    """The `states` (B, T, H) that a one-layer `gru` made of `inputs`, as if it had just done so.

    Given the state before it, each step is computed on its own, so all go at once. Only the
    gradient that passes from each state to the one before still needs a loop.
    """
    input_weight, state_weight, input_bias, state_bias = gru.parameters()
    before = delayed(states)
    from_state = linear(before, state_weight, state_bias).float()
    after, update = gru_step(before, from_state, linear(inputs, input_weight, input_bias).float())
    (slopes,) = torch.autograd.grad(after.sum(), from_state, retain_graph=True)
    gate_slopes, carried = slopes.unflatten(-1, (3, -1)).unbind(1), update.detach().unbind(1)

    def through_time(gradient: Tensor) -> Tensor:
        totals = gradient.clone().unbind(1)
        for step in range(len(totals) - 1, 0, -1):
            gates = (gate_slopes[step] * totals[step][:, None]).flatten(1)
            totals[step - 1].addcmul_(totals[step], carried[step]).addmm_(gates, state_weight)
        return torch.stack(totals, 1)

    after.register_hook(through_time)
    return after
