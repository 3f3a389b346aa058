"""SQL and ONNX run the inference plan of any DAG, and SQL gives Python's points and reasons."""

from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from banlearn import BANClassifier, BanlearnError
from banlearn.export import tabulation
from banlearn.export.onnx_graph import summing
from banlearn.export.sql.query import to_sql
from banlearn.graph import Dag
from banlearn.inference.network import Network
from tests.export.engines import DIALECTS, ENGINES, assert_agrees, by_engine, by_onnx, connect, load_rows, sql_results
from tests.networks import KINDS_OF_SUBTYPES, random_tilts
from tests.support import brute_force_posterior, load_data, random_model, seeds, with_gaps, with_network

# With small tables of no size, every step but a leaf's is left to the engine.
table_sizes = st.sampled_from([0, 0, 60, tabulation.SMALL_TABLE])


def chain(n_attributes, n_levels, n_classes=2, subtypes=None):
    """An estimator with random tables, in which each attribute is the next one's parent, and rows for it."""
    rng = np.random.default_rng(0)
    rows = np.arange(2 * max(n_levels, n_classes))
    X = pd.DataFrame({f"a{i}": rng.permutation([f"v{k % n_levels}" for k in rows]) for i in range(n_attributes)})
    clf = BANClassifier(penalty=np.inf, calibrate=False, categorical=list(X), max_levels=n_levels).fit(
        X, rows % n_classes
    )
    dag = Dag.of_arcs([(i, i + 1) for i in range(n_attributes - 1)], list(X))
    tables = [rng.dirichlet(np.ones(n_levels), (n_classes, *[n_levels] * len(parents))) for parents in dag.parents]
    network = Network.of_probabilities(dag, np.full(n_classes, 1 / n_classes), tables)
    return with_network(clf, network.with_tilts(random_tilts(rng, network.n_levels, n_classes, subtypes))), X


@pytest.mark.parametrize("engine", ENGINES)
@settings(max_examples=20)
@given(seeds, st.sampled_from(KINDS_OF_SUBTYPES), table_sizes)
def test_random_dags_against_brute_force(engine, seed, subtypes, small_table):
    clf, X = random_model(seed, subtypes)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tabulation, "SMALL_TABLE", small_table)
        _, probabilities = by_engine(engine, clf, X)
    np.testing.assert_allclose(probabilities, brute_force_posterior(clf, X), rtol=0, atol=1e-9)


@pytest.mark.parametrize("dialect", DIALECTS)
@settings(max_examples=10)
@given(seeds, st.sampled_from(KINDS_OF_SUBTYPES), table_sizes, st.sampled_from([None, "c1"]))
def test_points_and_reasons_are_pythons(dialect, seed, subtypes, small_table, positive):
    clf, X = random_model(seed, subtypes)
    scale = {"points": 500, "odds": 20, "pdo": 40, "good": "c0"} if len(clf.classes_) == 2 else False
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tabulation, "SMALL_TABLE", small_table)
        result = sql_results(clf, X, dialect, points=scale, reasons=3, positive=positive)
    expected = clf.reasons(X, 3, positive)
    assert result[expected.columns].fillna("").to_numpy().tolist() == expected.fillna("").to_numpy().tolist()
    np.testing.assert_allclose(result.filter(like="P("), clf.predict_proba(X), atol=1e-9)
    if scale:
        np.testing.assert_allclose(result.points, clf.points(X, **scale), atol=1e-7)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_reasons_follow_the_costs_and_name_ranges(dialect):
    X, y = load_data("german")
    clf = BANClassifier(costs=[[0, 5], [1, 0]]).fit(X, y)
    new = with_gaps(X[:12], 0.2)
    result = sql_results(clf, new, dialect, points=True, reasons=2)
    assert result.filter(like="reason").to_numpy().tolist() == clf.reasons(new, 2).to_numpy().tolist()
    np.testing.assert_allclose(result.points, clf.points(new), atol=1e-7)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("n_attributes", "n_levels", "subtypes"), [(60, 3, None), (4, 70, "patterns")])
def test_a_long_chain_and_large_tables(engine, n_attributes, n_levels, subtypes):
    clf, X = chain(n_attributes, n_levels, subtypes=subtypes)
    assert_agrees(engine, clf, pd.concat([X[:1], with_gaps(X[:3], 0.8)]))


def test_onnx_cuts_any_number_of_rows_into_blocks(monkeypatch):
    monkeypatch.setattr(summing, "BLOCK_NUMBERS", 150)
    clf, X = chain(9, 7, subtypes="gaps")
    rows = with_gaps(X.sample(211, replace=True, random_state=0), 0.1)
    assert_agrees("onnx", clf, rows)
    assert by_onnx(clf, rows[:0])[1].shape == (0, 2)


def test_postgres_is_not_tempted_to_compile_the_query_or_to_expect_one_row():
    clf, X = chain(30, 4)
    with closing(connect("postgres")) as connection:
        load_rows(connection, "postgres", "few", X)
        connection.execute("CREATE TEMPORARY TABLE t AS SELECT few.* FROM few, GENERATE_SERIES(1, 5000); ANALYZE t")
        [[plan]] = connection.execute(f"EXPLAIN (FORMAT JSON) {to_sql(clf.model_, 't', 'postgres')}").fetchone()
    assert "JIT" not in plan
    assert plan["Plan"]["Plan Rows"] > 100


def test_a_model_past_a_limit_or_a_wrong_option_is_refused():
    pair, _ = chain(2, 2)
    for clf, options, cause in [
        (chain(241, 2)[0], {}, "241 attributes"),
        (chain(1, 2, n_classes=101)[0], {}, "101 classes"),
        (chain(2, 501)[0], {}, "503,004 numbers"),
        (chain(6, 220, subtypes="gaps")[0], {}, "terms to add up"),
        (chain(1, 2, n_classes=3)[0], {"points": True}, "two classes"),
        (pair, {"points": {"scale": 2}}, "`points=` must be True"),
        (pair, {"points": True, "keep": ["Points"]}, "would be named 'Points'"),
        (pair, {"reasons": -1}, "number of reasons"),
    ]:
        with pytest.raises(BanlearnError, match=cause):
            to_sql(clf.model_, **options)
