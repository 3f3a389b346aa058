"""The structure as a picture, in DOT and in Mermaid, for forests and for several parents."""

import html
import json
import re
import shutil
import subprocess
from itertools import combinations

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from banlearn import BanlearnError
from banlearn.export.dot import dot
from banlearn.export.mermaid import mermaid
from banlearn.report.pictures import canvas, network
from banlearn.report.pictures.diagram import Diagram
from banlearn.report.pictures.ranks import Ranks

needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")


def random_graph(seed, size, parents, tiers=0, strengths=False, hidden=False):
    """A graph like those of `Structure.to_networkx`. With tiers, every fifth attribute is left free."""
    rng = np.random.default_rng(seed)
    names = [f"{'x' * rng.integers(1, 14)}{k}" for k in range(size)]
    graph = nx.DiGraph()
    graph.add_node("y", role="class", levels=2)
    for k, name in enumerate(names):
        graph.add_node(
            name, role="attribute", levels=3, **({"tier": tiers * k // size} if tiers and k % 5 != 4 else {})
        )
        graph.add_edge("y", name, held_out_information=rng.normal(0.1, 0.1), mutual_information=0.2)
        for parent in rng.permutation(names[max(k - 12, 0) : k])[: rng.integers(parents + 1)]:
            figures = {"gain": rng.lognormal(3, 2), "conditional_mutual_information": rng.random()}
            graph.add_edge(str(parent), name, **figures, **({"strength": rng.random()} if strengths else {}))
    if hidden:
        graph.add_node("subtype", role="hidden", levels=4)
        graph.add_edges_from([("y", "subtype"), *(("subtype", name) for name in names)])
    return graph


graphs = st.builds(
    random_graph,
    st.integers(0, 999),
    st.integers(0, 30),
    st.integers(0, 3),
    st.integers(0, 3),
    st.booleans(),
    st.booleans(),
)


def arcs_of(graph):
    return {(parent, child): data for parent, child, data in graph.edges(data=True) if "gain" in data}


@settings(max_examples=15, deadline=None)
@given(graphs)
def test_the_picture_has_every_arc_from_box_to_box_and_its_tiers_in_order(graph):
    picture = network.Picture(graph, aspect=1.4)
    centres, boxes = picture.layout.centres, picture.boxes
    assert {(arc.parent, arc.child) for arc in picture.layout.routes} == set(arcs_of(graph))
    for arc, route in picture.layout.routes.items():
        for name, end in ((arc.parent, route.curve[0]), (arc.child, route.tip)):
            assert max(abs(end - centres[name]) - boxes[name] / 2) == pytest.approx(0, abs=3)
    axis = int(picture.ranks.downward)
    for one, other in combinations(centres, 2):
        assert any(abs(centres[one] - centres[other]) > (boxes[one] + boxes[other]) / 2)
        if graph.nodes[one].get("tier", np.inf) < graph.nodes[other].get("tier", np.inf):
            assert centres[one][axis] < centres[other][axis]


@needs_graphviz
@settings(max_examples=25, deadline=None)
@given(graphs)
def test_graphviz_reads_the_arcs_and_their_figures_back(graph):
    run = subprocess.run(["dot", "-Tjson0"], input=dot(graph), text=True, capture_output=True, check=True)
    assert run.stderr == ""
    drawn = json.loads(run.stdout)
    nodes = {node["_gvid"]: node for node in drawn["objects"] if node.get("role")}
    assert len(nodes) == len(graph)
    shown = [edge for edge in drawn.get("edges", []) if edge.get("style") != "invis"]
    arcs = {(nodes[edge["tail"]]["label"], nodes[edge["head"]]["label"]): edge for edge in shown if "gain" in edge}
    assert set(arcs) == set(arcs_of(graph))
    assert len(shown) - len(arcs) <= 3
    for arc, data in arcs_of(graph).items():
        assert {key: float(arcs[arc][key]) for key in data} == data
        assert (arcs[arc].get("style") == "dashed") == (data.get("strength", 1) < 0.5)
    widths = [float(edge["penwidth"]) for edge in sorted(arcs.values(), key=lambda edge: float(edge["gain"]))]
    assert widths == sorted(widths)


@settings(max_examples=25, deadline=None)
@given(graphs)
def test_mermaid_styles_each_link_by_its_own_number(graph):
    text = mermaid(graph)
    names = {node: html.unescape(name.replace("#", "&#")) for node, name in re.findall(r'(n\d+)\["(.*)"\]', text)}
    links = re.findall(r"^  (n\d+) (-->|-\.->|~~~)\S* (n\d+)$", text, re.MULTILINE)
    styles = {int(k): style for some, style in re.findall(r"linkStyle (\S+) (.*)", text) for k in some.split(",")}
    assert [styles[k] == "stroke:none" for k in range(len(links))] == [arrow == "~~~" for _, arrow, _ in links]
    assert {(names[tail], names[head]) for tail, arrow, head in links if arrow != "~~~"} == set(arcs_of(graph))


def test_a_large_gain_is_far_thicker_than_a_small_one():
    graph = random_graph(0, 3, parents=0)
    _, a, b, c = graph
    graph.add_edges_from([(a, b, {"gain": 1.3}), (b, c, {"gain": 2990.0})])
    thin, thick = (arc.thickness for arc in Diagram.of(graph).arcs)
    assert thick > 5 * thin


@pytest.mark.parametrize("aspect", [0.5, 1.4, 3])
def test_attributes_without_arcs_fill_the_page_and_not_one_line(aspect):
    width, height = Ranks.of(Diagram.of(random_graph(0, 85, parents=0)), aspect).size
    assert width / height == pytest.approx(aspect, rel=0.35)


def test_a_picture_fits_the_axes_that_it_is_given():
    figure, (left, right) = plt.subplots(1, 2, figsize=(7, 4))
    graph = random_graph(1, 16, parents=2, tiers=3, strengths=True, hidden=True)
    assert network.draw_on(graph, right) is figure
    assert figure.get_size_inches().tolist() == [7, 4] and not left.texts
    figure.draw_without_rendering()
    strengths = {f"{data['strength']:.0%}" for data in arcs_of(graph).values()}
    assert {text.get_text() for text in right.texts} >= {"Tier 1", "Tier 3", "No tier", *strengths}
    boxes = [text.get_window_extent() for text in right.texts]
    assert all(right.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    with pytest.raises(BanlearnError, match="`ax=` must be one matplotlib Axes"):
        network.draw_on(graph, figure)
    plt.close(figure)


def test_a_pdf_embeds_truetype_text_and_is_the_same_each_time():
    first, second = (canvas.render(network.draw(random_graph(0, 5, 2), canvas.new_figure()), "pdf") for _ in range(2))
    assert first == second and first.startswith(b"%PDF")
    assert b"/FontFile2" in first and b"/Type3" not in first
