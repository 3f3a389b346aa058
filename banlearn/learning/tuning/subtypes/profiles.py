"""Say what each subtype is, from the training rows that fall into it."""

import numpy as np
from scipy.special import softmax, xlogy

from banlearn.data.attributes import Attribute, Bins
from banlearn.data.labels import range_labels
from banlearn.data.rows import Rows
from banlearn.data.schema import Schema
from banlearn.inference.engine import collect
from banlearn.inference.evidence import Evidence
from banlearn.inference.factors import TINY
from banlearn.inference.network import Network
from banlearn.model.records import Mark, Profile

MOST_MARKS = 3
LEAST_EXCESS = 0.05  # A mark is commoner in its subtype than in all rows by at least this share.


def profiles(schema: Schema, network: Network, rows: Rows) -> list[Profile]:
    """Largest first. Where each class has tilts of its own, it has subtypes of its own too."""
    given_label = collect(network, Evidence(rows.codes, len(rows)))[rows.labels, :, np.arange(len(rows))]
    members = softmax(given_label, axis=1) * (rows.row_weights / rows.row_weights.sum())[:, None]
    groups = rows.labels if network.for_complete_rows.tilts else np.zeros(len(rows))
    found = [each for group in np.unique(groups) for each in _of_group(schema, rows, members, groups == group)]
    return sorted(found, key=lambda profile: -profile.share)


def _of_group(schema: Schema, rows: Rows, members: np.ndarray, kept: np.ndarray) -> list[Profile]:
    """members[n, h] is the share of all rows that row n brings to subtype h."""
    members = members[kept]
    shares = members.sum(0) + TINY
    by_class = members.T @ (rows.labels[kept, None] == np.arange(rows.n_classes)) / shares[:, None]
    candidates = []
    for i, attribute in enumerate(schema.attributes):
        by_level = members.T @ (rows.codes[i][kept, None] == np.arange(attribute.n_levels)) / shares[:, None]
        candidates.append(_best_marks(attribute, by_level, rows.level_counts(i) / rows.row_weights.sum()))
    labels = [str(label) for label in schema.target.classes]
    found = []
    for h, marks in enumerate(zip(*candidates, strict=True)):
        clear = [mark for mark in marks if mark.share > mark.overall + LEAST_EXCESS]
        clear.sort(key=lambda mark: -_surprise(mark.share, mark.overall))
        classes = {label: float(share) for label, share in zip(labels, by_class[h], strict=True) if share > 0}
        found.append(Profile(h + 1, float(shares[h]), classes, clear[:MOST_MARKS]))
    return found


def _best_marks(attribute: Attribute, by_level: np.ndarray, overall: np.ndarray) -> list[Mark]:
    """For each subtype, the level, or the side of a cut, that is most typical of it."""
    labels = list(map(str, attribute.levels))
    sets = list(np.eye(attribute.n_levels, dtype=bool))
    if isinstance(attribute, Bins):
        levels = np.arange(attribute.n_levels)
        for k, cut in enumerate(attribute.cuts):
            labels += range_labels((cut,), attribute.kind, attribute.origin)
            sets += [levels <= k, (levels > k) & (levels < attribute.n_ordered)]
    shares = by_level @ np.transpose(sets)
    overall = np.array(sets) @ overall
    best = _surprise(shares, overall).argmax(1)
    return [Mark(attribute.name, labels[k], float(shares[h, k]), float(overall[k])) for h, k in enumerate(best)]


def _surprise(share: np.ndarray | float, overall: np.ndarray | float) -> np.ndarray:
    return xlogy(share, share / (overall + TINY))
