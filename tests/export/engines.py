"""Run a model's SQL or ONNX on a DataFrame. Each engine returns the predictions and the probabilities."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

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


def load_rows(connection, dialect, table, X):
    def sql_type(column):
        if pd.api.types.infer_dtype(column) == "time":
            return "TIME"
        return "REAL" if column.dtype == np.float32 else SQL_TYPES.get(column.dtype.kind, "TEXT")

    def cell(value):
        if pd.isna(value):
            return None
        return str(value) if dialect == "sqlite" and isinstance(value, pd.Timestamp) else value

    columns = ", ".join(f"{quoted(name)} {sql_type(X[name])}" for name in X)
    connection.execute(f"CREATE TEMPORARY TABLE {quoted(table)} ({columns})")
    rows = [list(map(cell, row)) for row in X.astype(object).to_numpy()]
    marks = ", ".join(["%s" if dialect == "postgres" else "?"] * X.shape[1])
    cursor = connection.cursor() if dialect == "postgres" else connection
    cursor.executemany(f"INSERT INTO {quoted(table)} VALUES ({marks})", rows)


def by_sql(clf, X, dialect, table="new rows"):
    with closing(connect(dialect)) as connection:
        load_rows(connection, dialect, table, X.assign(id=np.arange(len(X))))
        cursor = connection.execute(clf.to_sql(table, dialect, keep=["id"]))
        result = pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])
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
            column = (column - pd.Timestamp(0)).dt.total_seconds()
        return column.to_numpy(float, na_value=np.nan)

    return session.run(
        ["label", "probabilities"], {each.name: fed(X[each.name], each.type) for each in session.get_inputs()}
    )


def assert_agrees(engine, clf, X):
    labels, probabilities = by_onnx(clf, X) if engine == "onnx" else by_sql(clf, X, engine)
    expected = clf.predict_proba(X)
    np.testing.assert_allclose(probabilities, expected, rtol=0, atol=1e-9)
    merits = np.sort(expected if clf.model_.costs is None else -expected @ clf.model_.costs)
    clear = merits[:, -1] - merits[:, :-1].max(1, initial=-np.inf) > 1e-9
    assert labels[clear].tolist() == clf.predict(X)[clear].tolist()
