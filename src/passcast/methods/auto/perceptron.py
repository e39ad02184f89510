"""A small ReLU perceptron, written in NumPy so that the base install needs no framework."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from passcast.logistic import sigmoid
from passcast.methods.auto.arrays import Flags, Floats
from passcast.methods.auto.config import AutoConfig

ROWS_AT_ONCE = 512
"""In a forecast, so that each layer's output stays in the processor's cache."""
OUTPUT_SCALE = 0.1
"""Of the last layer's first weights: training starts close to no correction."""
WARMUP_UPDATES = 50
BETA_1, BETA_2, EPSILON = 0.9, 0.99, 1e-16
"""Adam's decay rates (Kingma and Ba, 2015), and its guard under the square root."""


@dataclass(frozen=True)
class Perceptron:
    weights: list[Floats]
    biases: list[Floats]

    def __call__(self, features: Floats) -> Floats:
        parts = np.array_split(features, len(features) // ROWS_AT_ONCE + 1)
        return np.concatenate([self.activations(part)[-1] for part in parts])

    def activations(self, features: Floats) -> list[Floats]:
        """The input, each hidden layer and the output."""
        layers = [features]
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True), 1):
            layer = layers[-1] @ weight
            layer += bias
            if depth < len(self.weights):
                np.maximum(layer, 0, out=layer)
            layers.append(layer)
        return layers

    def gradients(self, layers: list[Floats], error: Floats) -> list[Floats]:
        """Of the weights and then the biases, given the loss's gradient at the output."""
        of_weights, of_biases = [], []
        for depth in reversed(range(len(self.weights))):
            of_weights.append(layers[depth].T @ error)
            of_biases.append(error.sum(axis=0))
            if depth:
                error = (error @ self.weights[depth].T) * (layers[depth] > 0)
        return of_weights[::-1] + of_biases[::-1]

    def with_constant_inputs(self, varies: Flags, row: Floats) -> "Perceptron":
        """A perceptron of the features that vary. The others, at their values in `row`, are
        folded into the first bias."""
        first = self.weights[0]
        bias = self.biases[0] + row[~varies] @ first[~varies]
        weights = [weight.astype(row.dtype) for weight in (first[varies], *self.weights[1:])]
        return Perceptron(weights, [bias, *self.biases[1:]])


def fit_perceptron(
    features: Floats, offset: Floats, labels: Floats, weights: Floats, config: AutoConfig, seed: int
) -> Perceptron:
    """Fit P(label) = sigmoid(offset + perceptron(features)) by weighted cross-entropy.

    The optimiser is AdamW, with a learning rate that warms up and then falls linearly to zero.
    """
    random = np.random.default_rng(seed)
    shapes = list(pairwise([features.shape[1], *config.network_layers, labels.shape[1]]))
    perceptron = Perceptron(
        [random.standard_normal(shape, np.float32) / shape[0] ** 0.5 for shape in shapes],
        [np.zeros(outputs, np.float32) for _, outputs in shapes],
    )
    perceptron.weights[-1] *= OUTPUT_SCALE
    parameters = perceptron.weights + perceptron.biases
    first_moments = [np.zeros_like(parameter) for parameter in parameters]
    second_moments = [np.zeros_like(parameter) for parameter in parameters]

    epochs = [random.permutation(len(features)) for _ in range(config.network_epochs)]
    order = np.concatenate(epochs)
    batches = np.array_split(order, len(order) // config.network_batch_size + 1)
    for update, rows in enumerate(batches, start=1):
        layers = perceptron.activations(features[rows])
        error = (sigmoid(offset[rows] + layers[-1]) - labels[rows]) * weights[rows] / len(rows)
        gradients = perceptron.gradients(layers, error.astype(np.float32))
        rate = config.network_learning_rate * min(
            update / WARMUP_UPDATES, 1 - update / len(batches)
        )
        for parameter, gradient, first, second in zip(
            parameters, gradients, first_moments, second_moments, strict=True
        ):
            first += (1 - BETA_1) * (gradient - first)
            second += (1 - BETA_2) * (gradient * gradient - second)
            # The first moment's bias is left uncorrected, which only lengthens the warm-up.
            parameter -= rate * first / np.sqrt(second / (1 - BETA_2**update) + EPSILON)
        for weight in perceptron.weights:
            weight *= 1 - rate * config.network_weight_decay
    return perceptron
