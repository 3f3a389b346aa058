import html
import json
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from banlearn import BANClassifier, BanlearnError, DataWarning, TunedBANClassifier
from banlearn.export.identifiers import identifier, renamed
from tests.support import awkward_table, load_data, parity_table

WEKA = Path("/usr/share/java/weka.jar")
MODELS = ["german", "vote", "awkward", "tuned german"]
WITH_SUBTYPES = ["tuned-3 vote", "tuned-4 parity"]  # Weka and bnlearn's logLik can't sum a hidden node out


@cache
def fitted(name):
    kind, _, table = name.rpartition(" ")
    X, y = {"awkward": awkward_table, "parity": parity_table}.get(table, lambda: load_data(table))()
    rows = X.dropna()[:6].mask(np.random.default_rng(0).random((6, X.shape[1])) < np.c_[[0, 0, 0, 0.3, 0.3, 0.6]])
    clf = TunedBANClassifier(subtypes=int(kind.partition("-")[2] or 1)) if kind else BANClassifier(calibrate=False)
    return clf.fit(X, y), rows


def exported(name, suffix, folder):
    """The file, its class node and that node's states, and each row's evidence with our posterior."""
    clf, rows = fitted(name)
    names = clf.export(path := folder / f"net.{suffix}")
    target = names[clf.structure_.schema.target.name]

    def state(column, value):
        states, text = names[column]["states"], str(value).removesuffix(".0")
        if text in states:
            return states[text]
        *bounded, last = states
        return states[next((bin for bin in bounded if value <= float(re.findall(r"[-\d.e]+", bin)[-1])), last)]

    evidence = [{names[c]["name"]: state(c, v) for c, v in row.dropna().items()} for _, row in rows.iterrows()]
    return (
        str(path),
        target["name"],
        list(target["states"].values()),
        zip(evidence, clf.predict_proba(rows), strict=True),
    )


@pytest.mark.parametrize("name", MODELS + WITH_SUBTYPES)
@pytest.mark.parametrize("reader", ["BIF", "XMLBIF", "NET", "XDSL"])
def test_pgmpy_gives_our_posteriors(name, reader, tmp_path):
    readwrite, inference = (pytest.importorskip(f"pgmpy.{module}") for module in ("readwrite", "inference"))
    path, target, classes, cases = exported(name, reader.lower(), tmp_path)
    engine = inference.VariableElimination(getattr(readwrite, f"{reader}Reader")(path).get_model())
    for evidence, ours in cases:
        theirs = engine.query([target], evidence, elimination_order="MinFill", show_progress=False)
        np.testing.assert_allclose([theirs.values[theirs.name_to_no[target][c]] for c in classes], ours, atol=1e-6)


@pytest.mark.parametrize("name", MODELS + WITH_SUBTYPES)
@pytest.mark.parametrize("suffix", ["bif", "xmlbif", "net"])
def test_pyagrum_gives_our_posteriors(name, suffix, tmp_path):
    gum = pytest.importorskip("pyagrum")
    path, target, _, cases = exported(name, suffix, tmp_path)
    network = gum.BayesNet()
    {"bif": network.loadBIF, "xmlbif": network.loadBIFXML, "net": network.loadNET}[suffix](path)
    for evidence, ours in cases:
        np.testing.assert_allclose(gum.getPosterior(network, evs=evidence, target=target).toarray(), ours, atol=1e-5)


def complete_rows(cases):
    evidence, ours = zip(*list(cases)[:2], strict=True)
    return pd.DataFrame(evidence), ours


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("suffix", ["bif", "net"])
def test_bnlearn_gives_our_posteriors(name, suffix, tmp_path):
    if (
        not shutil.which("Rscript")
        or subprocess.run(["Rscript", "-e", "library(bnlearn)"], capture_output=True).returncode
    ):
        pytest.skip("needs R with bnlearn")
    path, target, classes, cases = exported(name, suffix, tmp_path)
    rows, ours = complete_rows(cases)
    rows.merge(pd.DataFrame({target: classes}), how="cross").to_csv(tmp_path / "rows.csv", index=False)
    script = f"""library(bnlearn); net <- read.{suffix}("net.{suffix}")
        rows <- read.csv("rows.csv", colClasses = "character")
        for (node in names(net)) rows[[node]] <- factor(rows[[node]], levels = dimnames(net[[node]]$prob)[[1]])
        cat(format(logLik(net, rows, by.sample = TRUE), digits = 15))"""
    joint = np.exp(np.array(subprocess.check_output(["Rscript", "-e", script], cwd=Path(path).parent).split(), float))
    joint = joint.reshape(len(rows), -1)
    np.testing.assert_allclose(joint / joint.sum(1)[:, None], ours, atol=1e-5)


@pytest.mark.skipif(not (WEKA.exists() and shutil.which("javac")), reason="needs Weka and a JDK")
@pytest.mark.parametrize("name", MODELS)
def test_weka_gives_our_posteriors(name, tmp_path):
    path, target, _, cases = exported(name, "xmlbif", tmp_path)
    rows, ours = complete_rows(cases)
    lines = ["\t".join([target, *(text for item in row.items() for text in item)]) for _, row in rows.iterrows()]
    command = ["java", "-Dfile.encoding=UTF-8", "-cp", WEKA, Path(__file__).with_name("WekaPosteriors.java"), path]
    theirs = subprocess.check_output(command, input="\n".join(lines).encode()).split()
    np.testing.assert_allclose(np.array(theirs, float).reshape(len(rows), -1), ours, atol=1e-5)


READERS = {
    "graphml": nx.read_graphml,
    "gexf": nx.read_gexf,
    "gml": nx.read_gml,
    "json": lambda path: nx.node_link_graph(json.loads(path.read_text("utf-8")), edges="edges"),
}


@pytest.mark.parametrize("suffix", READERS)
def test_networkx_reads_the_graph_back_whole(suffix, tmp_path):
    clf, rows = fitted("awkward")
    clf.export(tmp_path / f"net.{suffix}")
    graph, ours = READERS[suffix](tmp_path / f"net.{suffix}"), clf.structure_.to_networkx()
    assert dict(graph.nodes(data="role")) == {"the class": "class"} | dict.fromkeys(rows.columns, "attribute")
    assert set(graph.edges) == set(ours.edges) > set(clf.structure_.arcs) != set()
    for parent, child, data in ours.edges(data=True):
        assert graph.edges[parent, child].items() >= data.items()


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_draws_every_name_whole(tmp_path):
    clf, rows = fitted("awkward")
    clf.export(tmp_path / "net.dot")
    svg = ElementTree.fromstring(subprocess.check_output(["dot", "-Tsvg", tmp_path / "net.dot"]))
    assert {node.findtext("{*}text") for node in svg.iterfind(".//{*}g[@class='node']")} == {"the class", *rows.columns}


def test_mermaid_holds_names_only_as_escaped_text(tmp_path):
    clf, rows = fitted("awkward")
    clf.export(tmp_path / "net.mmd")
    labels = re.findall(r'^  n\d+\["([^"<>&`\[\]]*)"\]', (tmp_path / "net.mmd").read_text("utf-8"), re.MULTILINE)
    assert [html.unescape(label.replace("#", "&#")) for label in labels] == ["the class", *rows.columns]


@given(st.lists(st.text(max_size=6) | st.sampled_from(["a", "A", "a_2", "node", "default1", "Table"]), unique=True))
def test_identifiers_are_valid_and_unique(texts):
    names = renamed(texts, identifier)
    assert all(re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name) for name in names)
    assert len({name.lower() for name in names}) == len(texts)


def test_identifiers_stay_readable():
    found = map(identifier, ["<=5.5", "(-3, 8]", "größe", "plant-stand", "defaulted"])
    assert list(found) == ["le_5_5", "minus_3_to_8", "grosse", "plant_stand", "default_ed"]


def test_a_refused_export_leaves_the_old_file(tmp_path):
    clf, path = BANClassifier().fit(pd.DataFrame({"bell\a": [1, 2]}), [0, 1]), tmp_path / "net.graphml"
    path.write_text("old")
    with pytest.raises(BanlearnError, match="control character"):
        clf.export(path)
    with pytest.raises(BanlearnError, match=r"\.dot \.graphml"):
        clf.export(tmp_path / "net.docx")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_names_that_are_statements_in_mermaid_or_net(tmp_path):
    clf = BANClassifier().fit(pd.DataFrame({"direction TB": ["u", "v"], "experience": ["u", "v"]}), [0, 1])
    clf.export(tmp_path / "g.mmd")
    assert "direction TB" not in (tmp_path / "g.mmd").read_text()
    clf.export(tmp_path / "n.net")
    assert pytest.importorskip("pyagrum").loadBN(str(tmp_path / "n.net")).size() == 3


def test_a_network_file_says_that_it_lacks_the_calibration(vote, tmp_path):
    clf = BANClassifier().fit(*vote)
    with pytest.warns(DataWarning, match="calibrate=False"):
        clf.export(tmp_path / "calibrated.bif")
    BANClassifier(calibrate=False).fit(*vote).export(tmp_path / "plain.bif")
    assert (tmp_path / "calibrated.bif").read_text() == (tmp_path / "plain.bif").read_text()


def test_xmlbif_keeps_white_space(tmp_path):
    states = ["x  y", "x y", " x y", "x\ty", "x y\n"]
    X = pd.DataFrame({"a  b": states * 4})
    names = BANClassifier().fit(X, [0, 1] * 10).export(tmp_path / "m.xmlbif")
    assert names["a  b"] == {"name": "a  b", "states": dict(zip(states, states, strict=True))}
    network = pytest.importorskip("pyagrum").BayesNet()
    network.loadBIFXML(str(tmp_path / "m.xmlbif"))
    assert set(network.variable("a  b").labels()) == set(states)
