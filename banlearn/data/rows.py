"""Training rows as integer codes."""

from dataclasses import dataclass, replace

import numpy as np

from banlearn.data.codes import count_codes, recode


@dataclass(frozen=True)
class Rows:
    """codes[i][n] is attribute i's level in row n, from 0 to n_levels[i] − 1, or GAP. labels[n] is the row's class."""

    codes: list[np.ndarray]
    n_levels: list[int]
    labels: np.ndarray
    n_classes: int
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.weights

    def class_counts(self) -> np.ndarray:
        """n[c]"""
        return np.bincount(self.labels, self.weights, self.n_classes).astype(float)

    def level_counts(self, i: int) -> np.ndarray:
        """n[a] for attribute i."""
        return count_codes(self.codes[i], self.n_levels[i], self.weights).astype(float)

    def counts_by_class(self, i: int) -> np.ndarray:
        """n[c, a] for attribute i."""
        width = self.n_levels[i] + 1  # The first place takes the gaps.
        cells = self.labels.astype(np.intp) * width + 1 + self.codes[i]
        return np.bincount(cells, self.weights, self.n_classes * width).reshape(-1, width)[:, 1:].astype(float)

    def take(self, rows: np.ndarray) -> "Rows":
        weights = None if self.weights is None else self.weights[rows]
        return Rows([codes[rows] for codes in self.codes], self.n_levels, self.labels[rows], self.n_classes, weights)

    def select(self, attributes: list[int]) -> "Rows":
        codes = [self.codes[i] for i in attributes]
        return replace(self, codes=codes, n_levels=[self.n_levels[i] for i in attributes])

    def recoded(self, maps: list[np.ndarray]) -> "Rows":
        """With level a of attribute i replaced by maps[i][a]."""
        codes = [recode(old, new) for old, new in zip(self.codes, maps, strict=True)]
        return replace(self, codes=codes, n_levels=[int(new.max()) + 1 for new in maps])

    def with_column(self, i: int, codes: np.ndarray, n_levels: int) -> "Rows":
        return replace(
            self,
            codes=[*self.codes[:i], codes, *self.codes[i + 1 :]],
            n_levels=[*self.n_levels[:i], n_levels, *self.n_levels[i + 1 :]],
        )

    @staticmethod
    def concatenate(parts: "list[Rows]") -> "Rows":
        first = parts[0]
        if len(parts) == 1:
            return first
        codes = [np.concatenate(column) for column in zip(*(part.codes for part in parts), strict=True)]
        labels = np.concatenate([part.labels for part in parts])
        is_weighted = any(part.weights is not None for part in parts)
        weights = np.concatenate([part.row_weights for part in parts]) if is_weighted else None
        return Rows(codes, first.n_levels, labels, first.n_classes, weights)
