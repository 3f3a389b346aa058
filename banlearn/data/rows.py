"""Training rows as integer codes."""

from dataclasses import dataclass, replace

import numpy as np

from banlearn.data.table import weight_scale


@dataclass(frozen=True)
class Rows:
    """codes[i][n] is attribute i's level in row n, from 0 to levels[i] − 1, or −1 for a gap."""

    codes: list[np.ndarray]
    levels: list[int]
    labels: np.ndarray
    n_classes: int
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> "Rows":
        weights = None if self.weights is None else self.weights[rows]
        return Rows([codes[rows] for codes in self.codes], self.levels, self.labels[rows], self.n_classes, weights)

    def rescaled(self) -> "Rows":
        if self.weights is None:
            return self
        return replace(self, weights=self.weights * weight_scale(self.weights.sum(), len(self)))

    @staticmethod
    def concatenate(parts: "list[Rows]") -> "Rows":
        first = parts[0]
        if len(parts) == 1:
            return first
        codes = [np.concatenate(column) for column in zip(*(part.codes for part in parts), strict=True)]
        weights = None if first.weights is None else np.concatenate([part.weights for part in parts])  # type: ignore[misc,arg-type]
        return Rows(codes, first.levels, np.concatenate([part.labels for part in parts]), first.n_classes, weights)
