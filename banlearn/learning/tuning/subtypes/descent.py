"""Stochastic gradient descent."""

import numpy as np

MOMENTUM = 0.9
SQUARES_MEMORY = 0.999
LEAST_SLOPE = 1e-7  # keeps a gradient of 0 from dividing by 0; much more slows the learning of rare patterns


class Descent:
    """Adam (Kingma and Ba, 2015), with weight decay. The result is `average`, which is steadier than any one step."""

    def __init__(self, start: np.ndarray, rate: float, averaged_steps: int, decay: float = 0) -> None:
        self.rate = rate
        self.averaged_steps = averaged_steps
        self.decay = decay
        self.position = start.astype(np.float32)
        self.average = self.position.copy()
        self.mean = np.zeros_like(self.position)
        self.square = np.zeros_like(self.position)
        self.n_steps = 0

    def step(self, gradient: np.ndarray) -> None:
        self.n_steps += 1
        self.mean += (1 - MOMENTUM) * (gradient - self.mean)
        self.square += (1 - SQUARES_MEMORY) * (gradient**2 - self.square)
        unbiasing = (1 - SQUARES_MEMORY**self.n_steps) ** 0.5 / (1 - MOMENTUM**self.n_steps)
        self.position *= 1 - self.rate * self.decay
        self.position -= self.rate * unbiasing * self.mean / (np.sqrt(self.square) + LEAST_SLOPE)
        self.average += (self.position - self.average) / min(self.n_steps, self.averaged_steps)
