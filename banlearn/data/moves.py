"""Where rows that were counted on one schema's levels go among another's, once the rows themselves are gone."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from banlearn.data.attributes import Attribute, Bins
from banlearn.data.cells import Cells
from banlearn.data.codes import GAP
from banlearn.data.schema import Schema
from banlearn.data.survey import Survey


@dataclass(frozen=True)
class Moves:
    """Class c becomes class_places[c]. `shares` pairs old classes with a matrix, whose entry [t, s] is the share of
    their rows at the old place s that go to the new place t.

    Places number all attributes' levels end to end. Both lists of levels have an entry for each of the table's columns,
    which is 0 for a column that is no attribute. The earlier rows count as gaps in a column that has just become one.
    """

    old_levels: list[int]
    new_levels: list[int]
    class_places: np.ndarray
    n_classes: int
    shares: list[tuple[np.ndarray, sparse.csr_array]]

    @classmethod
    def between(cls, old: Schema, new: Schema, survey: Survey) -> "Moves":
        """`survey` is of the counted rows. A level that is split is shared out as its sampled rows are."""
        old_levels, new_levels = _levels_by_column(old), _levels_by_column(new)
        old_starts, new_starts = (
            dict(zip(old.columns, np.cumsum([0, *r]), strict=False)) for r in (old_levels, new_levels)
        )
        pairs = [(each, new.attributes[new.index(each.name)]) for each in old.attributes if each.name in new.positions]

        def joint_counts(codes: list[tuple[str, np.ndarray, np.ndarray]]) -> sparse.csr_array:
            """n[t, s], from each attribute's name with pairs of an old and a new code."""
            places = [np.zeros((2, 0), int)]
            for name, before, after in codes:
                present = (before != GAP) & (after != GAP)
                places.append(np.stack([new_starts[name] + after[present], old_starts[name] + before[present]]))
            t, s = np.hstack(places)
            return sparse.csr_array((np.ones(len(t)), (t, s)), (sum(new_levels), sum(old_levels)))

        mapped = joint_counts([(a.name, np.arange(a.n_levels), _level_map(a, b, survey)) for a, b in pairs])
        sampled = [(a.name, survey.sample.codes(a), survey.sample.codes(b)) for a, b in pairs if _is_split(a, b)]
        labels, _ = survey.sampled_labels()
        overall = _shares(joint_counts(sampled), otherwise=mapped)
        classes = np.arange(len(old.target.classes))
        sampled_classes = np.unique(labels) if sampled else classes[:0]
        shares = [(np.setdiff1d(classes, sampled_classes), overall)]
        for c in sampled_classes:
            rows = np.flatnonzero(labels == c)
            in_class = joint_counts([(name, before[rows], after[rows]) for name, before, after in sampled])
            shares.append((np.array([c]), _shares(in_class, otherwise=overall)))
        return cls(old_levels, new_levels, new.target.positions(old.target.classes), len(new.target.classes), shares)


def _levels_by_column(schema: Schema) -> list[int]:
    n_levels = dict(zip(schema.names, schema.n_levels, strict=True))
    return [n_levels.get(name, 0) for name in schema.columns]


def _shares(counts: sparse.csr_array, otherwise: sparse.csr_array) -> sparse.csr_array:
    """Each column of the counts over its sum, and the other matrix's column where the sum is 0."""
    totals = counts.sum(0)
    return sparse.csr_array(counts.multiply(1 / np.maximum(totals, 1)) + otherwise.multiply(totals == 0))


def _is_split(old: Attribute, new: Attribute) -> bool:
    """Whether the rows of one old level may go to several new ones."""
    if isinstance(old, Bins):
        return isinstance(new, Bins) and not set(new.cuts) <= set(old.cuts)
    return old.pooled and old != new


def _level_map(old: Attribute, new: Attribute, survey: Survey) -> np.ndarray:
    """The new level that each old one goes to as a whole, if no sampled row says otherwise."""
    if isinstance(old, Bins):
        assert isinstance(new, Bins)
        # An old bin goes where its greatest possible number goes.
        greatest = max(survey.tallies[old.name].extremes, default=old.origin) - old.origin
        codes = np.searchsorted(new.cuts, [*old.cuts, float(greatest)]).tolist()
        codes += range(new.n_ordered, new.n_ordered + len(old.special))
    else:
        values = Cells(old.kind, np.array(old.values, object), np.arange(len(old.values)))
        codes = new.encode(values, loosely=False)[0].tolist() + [new.unseen_code] * old.pooled
    codes += [new.gap_code] * old.gap_level
    return np.array(codes or [GAP])
