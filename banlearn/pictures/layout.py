"""Place the boxes of a forest so that none overlap. y grows downward."""

from dataclasses import dataclass

import networkx as nx
import numpy as np

GAP_ALONG, GAP_ACROSS, GAP_TREES = 30.0, 8.0, 14.0
STRIP = 4.0


@dataclass(frozen=True)
class Tree:
    centres: dict[str, np.ndarray]
    size: np.ndarray
    axis: int  # the one along which arcs run


def place_forest(forest: nx.DiGraph, boxes: dict[str, np.ndarray]) -> tuple[list[Tree], np.ndarray]:
    """The trees, each as high up as it fits, and the size of the whole."""
    roots = [node for node in forest if not forest.in_degree(node)]
    trees = [
        min((_place_tree(forest, root, boxes, axis) for axis in (0, 1)), key=lambda tree: tree.size.max())
        for root in roots
    ]
    trees.sort(key=lambda tree: -tree.size[1])
    area = sum((tree.size + GAP_TREES).prod() for tree in trees)
    width = max([1.4 * area**0.5, *(tree.size[0] for tree in trees)])
    skyline = np.zeros(int((width + GAP_TREES) / STRIP) + 1)  # how far down each strip is filled
    placed, size = [], np.zeros(2)
    for tree in trees:
        strips = int((tree.size[0] + GAP_TREES) / STRIP) + 1
        tops = np.lib.stride_tricks.sliding_window_view(skyline, strips).max(1)
        left = int(tops.argmin())
        corner = np.array([left * STRIP, tops[left]])
        skyline[left : left + strips] = corner[1] + tree.size[1] + GAP_TREES
        placed.append(Tree({node: at + corner for node, at in tree.centres.items()}, tree.size, tree.axis))
        size = np.maximum(size, corner + tree.size)
    return placed, size


def _place_tree(forest: nx.DiGraph, root: str, boxes: dict[str, np.ndarray], axis: int) -> Tree:
    """Each depth gets a band, and each subtree moves as close to its neighbour as their outlines allow."""
    across = 1 - axis
    outlines: dict[str, list[tuple[float, float]]] = {}  # a subtree's extent at each depth, around its root
    offset = {root: 0.0}
    for node in nx.dfs_postorder_nodes(forest, root):
        children, joint = list(forest[node]), []  # type: list[str], list[tuple[float, float]]
        for child in children:
            outline = outlines.pop(child)
            shift = max(
                (high - low + GAP_ACROSS for (_, high), (low, _) in zip(joint, outline, strict=False)), default=0
            )
            offset[child], moved = shift, [(low + shift, high + shift) for low, high in outline]
            shared = [(old[0], new[1]) for old, new in zip(joint, moved, strict=False)]
            joint = shared + joint[len(shared) :] + moved[len(shared) :]
        middle = offset[children[-1]] / 2 if children else 0
        offset.update({child: offset[child] - middle for child in children})
        half = boxes[node][across] / 2
        outlines[node] = [(-half, half), *((low - middle, high - middle) for low, high in joint)]
    low, high = np.min(outlines[root]), np.max(outlines[root])
    centres: dict[str, np.ndarray] = {}
    start = 0.0
    for layer in nx.bfs_layers(forest, root):
        for node in layer:
            parent = next(forest.predecessors(node), None)
            centres[node] = at = np.empty(2)
            at[axis] = start + boxes[node][axis] / 2
            at[across] = offset[node] + (-low if parent is None else centres[parent][across])
        start += max(boxes[node][axis] for node in layer) + GAP_ALONG
    size = np.array([start - GAP_ALONG, high - low])
    return Tree(centres, size[::-1] if axis else size, axis)
