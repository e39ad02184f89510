"""The two learners of `auto`. Each corrects given log odds, and leaves them be without evidence."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from passcast.methods.auto.arrays import Flags, Floats, sigmoid

HIDDEN, EPOCHS, BATCH, RATE, DECAY = (128, 64), 6, 512, 4e-3, 0.3
_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Scaler:
    """Standardises features. An unknown value becomes the mean, and outliers are clipped."""

    centre: Floats
    scale: Floats

    @staticmethod
    def fit(features: Floats) -> "Scaler":
        sample = features[:: len(features) // _ROWS_AT_ONCE + 1].astype(float)
        known = (~np.isnan(sample)).sum(axis=0).clip(1)
        centre = np.nansum(sample, axis=0) / known
        spread = np.sqrt(np.nansum((sample - centre) ** 2, axis=0) / known)
        return Scaler(centre, np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-5))

    def __call__(self, features: Floats) -> Floats:
        """Works in place, since the features can be the largest array of a fit."""
        for start in range(0, len(features), _ROWS_AT_ONCE):
            part = features[start : start + _ROWS_AT_ONCE]
            part -= self.centre.astype(part.dtype)
            part *= self.scale.astype(part.dtype)
            part[np.isnan(part)] = 0
            part.clip(-5, 5, out=part)
        return features


def fit_ridge(
    features: Floats, offset: Floats, labels: Floats, weights: Floats, penalty: Floats
) -> Floats:
    """Logistic regression by damped Newton steps. The last coefficient is the intercept."""
    coefficients = np.zeros(features.shape[1] + 1)
    penalty = np.append(penalty, 4.0)
    stride = len(features) // (2 * _ROWS_AT_ONCE) + 1  # the curvature needs only a sample
    sample = np.pad(features[::stride], ((0, 0), (0, 1)), constant_values=1)
    for _ in range(6):
        chance = sigmoid(offset + linear(features, coefficients))
        surprise = (weights * (labels - chance)).astype(features.dtype)
        curvature = stride * (weights * (chance * (1 - chance)).clip(0.05))[::stride]
        rooted = sample * np.sqrt(curvature).astype(sample.dtype)[:, None]
        slope = np.append(surprise @ features, surprise.sum()) - penalty * coefficients
        coefficients += np.linalg.solve(rooted.T @ rooted + np.diag(penalty), slope)
    return coefficients


def linear(features: Floats, coefficients: Floats) -> Floats:
    return np.asarray(features @ coefficients[:-1].astype(features.dtype) + coefficients[-1])


@dataclass(frozen=True)
class Network:
    """A small ReLU perceptron. Written out here so that the base install needs no framework."""

    weights: list[Floats]
    biases: list[Floats]

    def activations(self, features: Floats) -> list[Floats]:
        layers = [features]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            layers.append(layers[-1] @ weight + bias)
            if len(layers) <= len(self.weights):
                np.maximum(layers[-1], 0, out=layers[-1])
        return layers

    def __call__(self, features: Floats) -> Floats:
        parts = np.array_split(features, len(features) // BATCH + 1)  # each stays in the cache
        return np.concatenate([self.activations(part)[-1] for part in parts])

    def narrowed(self, varies: Flags, row: Floats) -> "Network":
        """The network on the features that vary, with the others fixed at their value in `row`."""
        first = self.weights[0]
        bias = self.biases[0] + row[~varies] @ first[~varies]
        weights = [weight.astype(row.dtype) for weight in (first[varies], *self.weights[1:])]
        return Network(weights, [bias, *self.biases[1:]])

    def gradients(self, layers: list[Floats], error: Floats) -> list[Floats]:
        """Of weights and then biases, given the loss's gradient at the output."""
        of_weights, of_biases = [], []
        for depth in reversed(range(len(self.weights))):
            of_weights.append(layers[depth].T @ error)
            of_biases.append(error.sum(axis=0))
            if depth:
                error = (error @ self.weights[depth].T) * (layers[depth] > 0)
        return of_weights[::-1] + of_biases[::-1]


def fit_network(
    features: Floats, offset: Floats, labels: Floats, weights: Floats, seed: int
) -> Network:
    """Weighted cross-entropy on each output, by AdamW with a rate that falls to zero."""
    random = np.random.default_rng(seed)
    shapes = list(pairwise([features.shape[1], *HIDDEN, labels.shape[1]]))
    network = Network(
        [random.standard_normal(shape, np.float32) / shape[0] ** 0.5 for shape in shapes],
        [np.zeros(shape[1], np.float32) for shape in shapes],
    )
    network.weights[-1] *= 0.1
    parameters = network.weights + network.biases
    means, squares = ([np.zeros_like(parameter) for parameter in parameters] for _ in range(2))
    order = np.concatenate([random.permutation(len(features)) for _ in range(EPOCHS)])
    batches = np.array_split(order, len(order) // BATCH + 1)
    for count, rows in enumerate(batches, start=1):
        layers = network.activations(features[rows])
        error = (sigmoid(offset[rows] + layers[-1]) - labels[rows]) * weights[rows] / len(rows)
        gradients = network.gradients(layers, error.astype(np.float32))
        rate = RATE * min(count / 50, 1 - count / len(batches))
        for parameter, gradient, mean, square in zip(
            parameters, gradients, means, squares, strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            parameter -= rate * mean / np.sqrt(square / (1 - 0.99**count) + 1e-16)
        for weight in network.weights:
            weight *= 1 - rate * DECAY
    return network
