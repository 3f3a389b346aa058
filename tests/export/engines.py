"""Run a model's SQL or ONNX on a DataFrame. Each engine returns the predictions and the probabilities."""

import os
import sqlite3
import tempfile
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from banlearn.export.sql.query import to_sql

DIALECTS = ["duckdb", "sqlite", "postgres"]
ENGINES = [*DIALECTS, "onnx"]
POSTGRES = os.environ.get("BANLEARN_TEST_POSTGRES")  # a connection string
SQL_TYPES = {"b": "BOOLEAN", "i": "BIGINT", "f": "DOUBLE PRECISION", "M": "TIMESTAMP", "m": "INTERVAL"}


def connect(dialect):
    if dialect == "sqlite":
        return sqlite3.connect(":memory:")
    if dialect == "duckdb":
        return pytest.importorskip("duckdb").connect()
    if not POSTGRES:
        pytest.skip("needs a PostgreSQL server, named in BANLEARN_TEST_POSTGRES")
    return pytest.importorskip("psycopg").connect(POSTGRES)


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def load_rows(connection, dialect, table, X, types=None):
    def sql_type(column):
        if pd.api.types.infer_dtype(column) == "time":
            return "TIME"
        return "REAL" if column.dtype == np.float32 else SQL_TYPES.get(column.dtype.kind, "TEXT")

    def cell(value):
        if pd.isna(value):
            return None
        return str(value) if dialect == "sqlite" and isinstance(value, pd.Timestamp | Decimal) else value

    columns = ", ".join(f"{quoted(name)} {(types or {}).get(name) or sql_type(X[name])}" for name in X)
    connection.execute(f"CREATE TEMPORARY TABLE {quoted(table)} ({columns})")
    rows = [list(map(cell, row)) for row in X.astype(object).to_numpy()]
    marks = ", ".join(["%s" if dialect == "postgres" else "?"] * X.shape[1])
    cursor = connection.cursor() if dialect == "postgres" else connection
    cursor.executemany(f"INSERT INTO {quoted(table)} VALUES ({marks})", rows)


def sql_results(clf, X, dialect, table="new rows", types=None, **options):
    """`types` gives some columns another SQL type than their dtype's."""
    with closing(connect(dialect)) as connection:
        load_rows(connection, dialect, table, X.assign(id=np.arange(len(X))), types)
        if dialect != "sqlite":  # No answer may depend on the session's zone.
            connection.execute("SET TIME ZONE 'Asia/Kolkata'")
        cursor = connection.execute(to_sql(clf.model_, table, dialect, keep=["id"], **options))
        return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])


def by_sql(clf, X, dialect, table="new rows", types=None):
    result = sql_results(clf, X, dialect, table, types)
    assert result.columns.tolist() == ["id", "prediction", *(f"P({label})" for label in clf.classes_)]
    assert result.id.tolist() == list(range(len(X)))
    return result.prediction.to_numpy(), result.iloc[:, 2:].to_numpy(float)


def by_onnx(clf, X):
    with tempfile.TemporaryDirectory() as folder:
        clf.export(path := Path(folder) / "m.onnx")
        pytest.importorskip("onnx").checker.check_model(path, full_check=True)
        session = pytest.importorskip("onnxruntime").InferenceSession(path)

    def fed(column, kind):
        if kind == "tensor(string)":
            return np.array(["" if pd.isna(value) else str(value) for value in column], object)
        if column.dtype.kind == "M":
            return np.array([np.nan if pd.isna(moment) else moment.timestamp() for moment in column])
        return column.to_numpy(float, na_value=np.nan)

    return session.run(
        ["label", "probabilities"], {each.name: fed(X[each.name], each.type) for each in session.get_inputs()}
    )


def by_engine(engine, clf, X, types=None):
    return by_onnx(clf, X) if engine == "onnx" else by_sql(clf, X, engine, types=types)


def assert_agrees(engine, clf, X, types=None):
    labels, probabilities = by_engine(engine, clf, X, types)
    expected = clf.predict_proba(X)
    np.testing.assert_allclose(probabilities, expected, rtol=0, atol=1e-9)
    merits = np.sort(expected if clf.model_.costs is None else -expected @ clf.model_.costs)
    clear = merits[:, -1] - merits[:, :-1].max(1, initial=-np.inf) > 1e-9
    assert labels[clear].tolist() == clf.predict(X)[clear].tolist()
