"""Tables for the tests, and slow, plain versions of the maths to check against."""

from collections import Counter
from dataclasses import replace
from itertools import product
from math import log
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner
from hypothesis import strategies as st

from banlearn import BANClassifier
from banlearn.cli.app import app
from banlearn.model.calibration import Calibration
from tests.networks import given, random_network, random_tilts, summed_to, whole_joint

ROOT = Path(__file__).parents[1]
DATA = ROOT / "data"
CRITERIA = ["mdl", "aic", "loglik", "bdeu", "k2", "jeffreys", "fnml", "mit"]
AWKWARD = ["dose:mg", "(3, 8]", "0<=X<200", "größe", 'say "hi"', "defaulted", "Node", "$5 to $9", "[red]"]
AWKWARD += ["a\\n b\\", "x&amp;y", "table1", "my node", "A", "a", "7", "-1.5", "日本"]

seeds = st.integers(0, 2**32 - 1)


def run(*arguments, stdin=None, fails=False):
    """Run the banlearn command in this process."""
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.stderr
    return result


def load_data(name, **options):
    X = pd.read_csv(DATA / f"{name}.csv", **options)
    return X, X.pop("class")


def random_table(seed, attributes=None, rows=None, gaps=0.0):
    """Text columns of 2 to 4 levels that copy the class or each other some of the time."""
    rng = np.random.default_rng(seed)
    rows, attributes = rows or int(rng.integers(20, 200)), attributes or int(rng.integers(1, 6))
    columns = [rng.integers(rng.integers(2, 4), size=rows)]
    for _ in range(attributes):
        levels = rng.integers(2, 5)
        copied = (columns[rng.integers(len(columns))] + rng.integers(2) * columns[0]) % levels
        columns.append(np.where(rng.random(rows) < rng.random(), copied, rng.integers(levels, size=rows)))
    X = pd.DataFrame({f"a{j}": [f"v{v}" for v in column] for j, column in enumerate(columns[1:])}, dtype=object)
    return X.mask(rng.random(X.shape) < gaps), pd.Series([f"c{c}" for c in columns[0]], name="label")


def mixed_table(seed):
    X, y = random_table(seed, gaps=0.1)
    return X.assign(number=(y == "c0") + np.random.default_rng(seed).normal(size=len(y)).round(1)), y


def parity_table(rows=1500, seed=0):
    """The class is the parity of three switches, which no forest can hold, with 5% of the labels flipped."""
    rng = np.random.default_rng(seed)
    bits = rng.integers(2, size=(rows, 3))
    X = pd.DataFrame(np.where(bits, "on", "off"), columns=["a", "b", "c"], dtype=object)
    odd = (bits.sum(1) + (rng.random(rows) < 0.05)) % 2
    X = X.assign(noise=rng.normal(size=rows), hint=odd + 2 * rng.normal(size=rows))
    return X, pd.Series(np.where(odd, "odd", "even"), name="label")


def loans(rows=3000, seed=0):
    """Risk rises with late payments but for a dip at 3, and is lowest in middle age. 96 and 98 are codes."""
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 80, rows)
    late = rng.poisson(1.2, rows)
    X = pd.DataFrame({"age": age, "income": (age * rng.lognormal(6, 0.5, rows)).round(2), "late": late})
    X["home"] = np.where(rng.random(rows) < age / 90, "own", rng.choice(["rent", "family"], rows))
    coded = rng.random(rows) < 0.06
    X.loc[coded, "late"] = rng.choice([96, 98], coded.sum())
    risk = np.where(coded, 0, np.where(late == 3, 1, late)) + (age - 50) ** 2 / 600 - (X.home == "own") * (age > 40)
    return X, pd.Series(np.where(risk + rng.logistic(size=rows) > 3, "bad", "good"), name="status")


def with_network(clf, network, **changes):
    """The fitted estimator, with another network over its attributes."""
    structure = replace(clf.model_.structure, dag=network.dag, n_subtypes=network.components[1])
    return clf.from_model(replace(clf.model_, network=network, structure=structure, **changes))


def with_random_subtypes(clf, kind, seed):
    """The fitted estimator, with three subtypes for "gaps" or for "patterns", or with none."""
    if kind is None:
        return clf
    network = clf.model_.network
    tilts = random_tilts(np.random.default_rng(seed), network.n_levels, len(clf.classes_), kind)
    return with_network(clf, network.with_tilts(tilts), calibration=Calibration())


def random_model(seed, subtypes=None, most_parents=3):
    """An estimator with random tables on a random DAG, and rows for it, of which the first four are complete.

    Without subtypes, half of them have a random calibration.
    """
    rng = np.random.default_rng(seed)
    X, y = random_table(seed, attributes=int(rng.integers(1, 7)))
    clf = BANClassifier(penalty=np.inf, calibrate=False).fit(X, y)
    network = random_network(rng, clf.model_.network.n_levels, len(clf.classes_), most_parents, subtypes)
    calibration = Calibration()
    if subtypes is None and rng.random() < 0.5:
        calibration = Calibration(rng.random(), rng.random(X.shape[1]) * (rng.random(X.shape[1]) < 0.8))
    hidden = np.linspace(-0.3, 1, 16)[:, None] > rng.random((16, X.shape[1]))
    return with_network(clf, network, calibration=calibration), X[:16].mask(hidden)


def brute_force_posterior(clf, X):
    """P(class | row) from the whole joint distribution, with any calibration."""
    model = clf.model_
    joint = whole_joint(model.network)
    prior = summed_to(joint, []).sum(1)
    answers = []
    for _, row in X.iterrows():
        levels = [
            -1 if pd.isna(row[each.name]) else each.levels.index(row[each.name]) for each in model.schema.attributes
        ]
        weights = np.array([w for w, level in zip(model.calibration.weights, levels, strict=False) if level >= 0])
        n_findings = weights.sum() ** 2 / (weights @ weights) if weights.any() else 1
        likelihood = summed_to(given(joint, levels), []).sum(1) / prior
        answers.append(prior * likelihood ** (1 / (1 + model.calibration.overlap * (n_findings - 1))))
    return np.array(answers) / np.sum(answers, 1, keepdims=True)


def with_gaps(X, share, seed=0):
    return X.mask(np.random.default_rng(seed).random(X.shape) < share)


def awkward_table():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    columns, codes = {}, y
    for k, name in enumerate(AWKWARD):
        codes = np.where(rng.random(600) < 0.7, codes, rng.integers(3, size=600))
        columns[name] = np.roll(np.array(AWKWARD, object), -k)[codes]
    X = pd.DataFrame(columns).assign(noise=rng.normal(size=600), signal=y + rng.normal(size=600), constant="k")
    return X, pd.Series(np.array(["<=50K", ">50K"])[y], name="the class")


def all_structures(size):
    """Every array of parents without a cycle, where -1 is no parent."""

    def reaches_a_root(parents, node):
        for _ in range(size):
            node = parents[node]
            if node == -1:
                return True
        return False

    return [p for p in product(range(-1, size), repeat=size) if all(reaches_a_root(p, j) for j in range(size))]


def row_by_row_log_likelihood(X, y, arcs):
    parent_of = {child: parent for parent, child in arcs}
    families = [(y, [0] * len(y))]
    families += [(X[name], list(zip(y, X[parent_of[name]] if name in parent_of else y, strict=True))) for name in X]
    total = 0.0
    for values, parents in families:
        both, given = Counter(zip(values, parents, strict=True)), Counter(parents)
        total += sum(log(both[value, parent] / given[parent]) for value, parent in zip(values, parents, strict=True))
    return total


def summed_posterior(clf, row):
    """P(class | the row's present values), adding up the joint over every way to fill its gaps."""
    parent_of = {child: parent for parent, child in clf.structure_.arcs}
    tables = {name: clf.probability_table(name) for name in row.index}
    choices = [list(tables[name].columns) if pd.isna(value) else [value] for name, value in row.items()]
    entries = {name: table.to_dict() for name, table in tables.items()}
    totals = np.zeros(len(clf.classes_))
    prior = clf.probability_table("label").iloc[0]
    for values in product(*choices):
        full = dict(zip(row.index, values, strict=True))
        for k, c in enumerate(clf.classes_):
            factors = [entries[n][v][(c, full[parent_of[n]]) if n in parent_of else c] for n, v in full.items()]
            totals[k] += prior[c] * np.prod(factors)
    return totals / totals.sum()


def assert_same_model(one, other, X, atol=1e-10):
    assert one.structure_.arcs == other.structure_.arcs
    np.testing.assert_allclose(one.structure_.mdl, other.structure_.mdl, rtol=atol)
    np.testing.assert_allclose(one.predict_proba(X), other.predict_proba(X), atol=atol)
