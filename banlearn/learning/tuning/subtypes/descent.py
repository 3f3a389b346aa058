"""The tilts' coefficients, and a step of gradient descent on them."""

import numpy as np

START_DEVIATION = 0.1  # Random weights of this size tell the subtypes apart.
WEIGHT_DECAY = 0.05  # Without it, the weights that no row settles would drift.


class Coefficients:
    """values[feature, c, h] = gains[feature] · weights[feature, c, h]

    The gains let the few features that matter outgrow the many that only add noise.
    """

    def __init__(self, shape: tuple[int, int, int], rng: np.random.Generator) -> None:
        self.weights = rng.normal(0, START_DEVIATION, shape).astype(np.float32)
        self.gains = np.ones((len(self.weights), 1, 1), np.float32)
        self.for_gains, self.for_each_class, self.for_all_classes = Adam(), Adam(), Adam()

    @property
    def values(self) -> np.ndarray:
        return self.gains * self.weights

    def descend(self, gradient: np.ndarray, rate: float) -> None:
        """The classes also take a step together. It moves where a subtype holds, whatever that says of the class."""
        by_gain = (gradient * self.weights).sum((1, 2), keepdims=True)
        by_weight = gradient * self.gains
        self.gains -= rate * self.for_gains.direction(by_gain)
        self.weights[:-1] *= 1 - rate * WEIGHT_DECAY  # The last feature is the bias.
        self.weights -= rate * self.for_each_class.direction(by_weight)
        self.weights -= rate * self.for_all_classes.direction(by_weight.sum(1, keepdims=True))


class Adam:
    """Kingma and Ba's optimiser (2015), without its correction of the first steps."""

    def __init__(self) -> None:
        self.mean = self.square = np.zeros((), np.float32)

    def direction(self, gradient: np.ndarray) -> np.ndarray:
        self.mean = 0.9 * self.mean + 0.1 * gradient
        self.square = 0.99 * self.square + 0.01 * gradient**2
        return self.mean / (np.sqrt(self.square) + 1e-8)
