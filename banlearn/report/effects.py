"""A model's effects as tables for people, by attribute."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from banlearn.data.target import BINARY
from banlearn.errors import BanlearnError, listing
from banlearn.model.effects import Effects
from banlearn.model.interactions import Scope
from banlearn.model.model import Model

PAIR = 2


class EffectTables:
    """With two classes, an effect is on the log-odds of the positive one. With more, each class has its own."""

    def __init__(self, model: Model, positive: Any = None) -> None:
        self.model = model
        self.effects = Effects.of(model)
        self.positive = model.positive_class(positive)
        self.is_binary = len(model.classes) == BINARY

    @property
    def meaning(self) -> str:
        if self.is_binary:
            return f"effect on the log-odds of {self.model.classes[self.positive]}"
        return "effect on each class's score"

    def importances(self) -> pd.Series:
        """By column, with 0 for one that was left out."""
        schema = self.model.schema
        shares = pd.Series(self.effects.importances(), schema.names, name="importance")
        return shares.reindex(schema.columns, fill_value=0.0)

    def linked(self, name: str) -> dict[str, np.ndarray]:
        """For each attribute that shares a table with it, interaction[c, own level, other level]."""
        i = self.model.schema.index(name)
        pairs = (scope for scope in self._scopes[i] if len(scope) == PAIR)
        return {self._others(i, scope): self._by_level(i, scope)[0] for scope in pairs}

    def effect(self, name: str) -> pd.DataFrame:
        model = self.model
        i = model.schema.index(name)
        main = self.effects.main[i]
        counts = np.full(main.shape, np.nan) if model.counts is None else model.counts.levels[i]
        rows = counts.sum(0)
        columns = {"rows": rows}
        for label, own in zip(model.classes, counts, strict=True):
            columns[f"rate({label})"] = own / np.where(rows > 0, rows, np.nan)
        columns |= self._by_class(main)
        for scope in self._scopes[i]:
            interaction, cells = self._by_level(i, scope)
            mean_square = (interaction**2 * cells).sum(2) / cells.sum(1)
            columns[f"interaction({self._others(i, scope)})"] = self._size(mean_square)
        if i in self.effects.in_patterns:
            columns[f"interaction({model.structure.subtype_name})"] = self._size(self.effects.in_patterns[i] ** 2)
        return pd.DataFrame(columns, model.levels(i))

    def interaction(self, name: str, others: Sequence[str]) -> pd.DataFrame:
        """A row for each combination of their levels."""
        variables = [self.model.schema.index(each) for each in (name, *others)]
        scopes = [scope for scope in self._scopes[variables[0]] if sorted(scope) == sorted(variables)]
        if not scopes:
            linked = listing(self.linked(name)) or "nothing"
            raise BanlearnError(f"{name!r} has no arc with {listing(others)}. It interacts with {linked}.")
        [scope] = scopes
        in_order = self.effects.interactions[scope].transpose(0, *(1 + scope.index(i) for i in variables))
        levels = pd.MultiIndex.from_product([*map(self.model.levels, variables)])
        return pd.DataFrame(self._by_class(in_order.reshape(len(in_order), -1)), levels)

    @cached_property
    def _scopes(self) -> list[list[Scope]]:
        """Those of each attribute's interactions."""
        scopes: list[list[Scope]] = [[] for _ in self.effects.main]
        for scope in self.effects.interactions:
            for i in scope:
                scopes[i].append(scope)
        return scopes

    def _others(self, i: int, scope: Scope) -> str:
        return ", ".join(self.model.schema.attributes[j].name for j in scope if j != i)

    def _by_level(self, i: int, scope: Scope) -> tuple[np.ndarray, np.ndarray]:
        """interaction[c, i's level, the others' levels], and the share of the rows at each [i's level, the others']."""
        cells = np.moveaxis(self.effects.cells[scope], scope.index(i), 0)
        interaction = np.moveaxis(self.effects.interactions[scope], 1 + scope.index(i), 1)
        return interaction.reshape(len(interaction), len(cells), -1), cells.reshape(len(cells), -1)

    def _by_class(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        if self.is_binary:
            return {"effect": 2 * scores[self.positive]}  # The two classes' scores are opposites.
        return {f"effect({label})": own for label, own in zip(self.model.classes, scores, strict=True)}

    def _size(self, mean_square: np.ndarray) -> np.ndarray:
        """On the scale of the effects."""
        return np.sqrt(mean_square.mean(0)) * (2 if self.is_binary else 1)
