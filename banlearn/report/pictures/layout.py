"""Place the boxes of a forest so that none overlap. y grows downward."""

from dataclasses import dataclass

import networkx as nx
import numpy as np

SPACE_ALONG = 30.0  # between a parent and its children
SPACE_ACROSS = 8.0  # between neighbours
SPACE_BETWEEN_TREES = 14.0
STRIP = 4.0  # trees are packed on a grid of strips this wide
WIDTH_PER_SIDE = 1.4  # of a square of the same area: a landscape page

Outline = list[tuple[float, float]]  # a subtree's extent across, at each depth


@dataclass(frozen=True)
class Tree:
    centres: dict[str, np.ndarray]
    size: np.ndarray
    axis: int  # the one along which arcs run


def place_forest(forest: nx.DiGraph, boxes: dict[str, np.ndarray]) -> tuple[list[Tree], np.ndarray]:
    """The trees, each turned to be squarest and set as high up as it fits, and the size of the whole."""
    trees = []
    for root in (node for node in forest if not forest.in_degree(node)):
        both_ways = [_place_tree(forest, root, boxes, axis) for axis in (0, 1)]
        trees.append(min(both_ways, key=lambda tree: tree.size.max()))
    trees.sort(key=lambda tree: -tree.size[1])
    area = sum((tree.size + SPACE_BETWEEN_TREES).prod() for tree in trees)
    width = max([WIDTH_PER_SIDE * area**0.5, *(tree.size[0] for tree in trees)])
    skyline = np.zeros(_strips(width))  # how far down each strip is filled
    placed = []
    size = np.zeros(2)
    for tree in trees:
        strips = _strips(tree.size[0])
        tops = np.lib.stride_tricks.sliding_window_view(skyline, strips).max(1)
        left = int(tops.argmin())
        corner = np.array([left * STRIP, tops[left]])
        skyline[left : left + strips] = corner[1] + tree.size[1] + SPACE_BETWEEN_TREES
        placed.append(Tree({node: centre + corner for node, centre in tree.centres.items()}, tree.size, tree.axis))
        size = np.maximum(size, corner + tree.size)
    return placed, size


def _strips(width: float) -> int:
    return int((width + SPACE_BETWEEN_TREES) / STRIP) + 1


def _place_tree(forest: nx.DiGraph, root: str, boxes: dict[str, np.ndarray], axis: int) -> Tree:
    """Each depth gets a band along the axis."""
    across = 1 - axis
    offsets, outline = _offsets(forest, root, {node: box[across] for node, box in boxes.items()})
    centres: dict[str, np.ndarray] = {}
    band_start = 0.0
    for band in nx.bfs_layers(forest, root):
        for node in band:
            parent = next(forest.predecessors(node), None)
            centres[node] = np.empty(2)
            centres[node][axis] = band_start + boxes[node][axis] / 2
            centres[node][across] = -np.min(outline) if parent is None else centres[parent][across] + offsets[node]
        band_start += max(boxes[node][axis] for node in band) + SPACE_ALONG
    size = np.array([band_start - SPACE_ALONG, np.ptp(outline)])
    return Tree(centres, size[::-1] if axis else size, axis)


def _offsets(forest: nx.DiGraph, root: str, breadths: dict[str, float]) -> tuple[dict[str, float], Outline]:
    """Each node's place across, from its parent's: subtrees move as close as their outlines allow."""
    outlines: dict[str, Outline] = {}  # around each subtree's root
    offsets: dict[str, float] = {}
    for node in nx.dfs_postorder_nodes(forest, root):
        children = list(forest[node])
        siblings: Outline = []
        for child in children:
            outline = outlines.pop(child)
            overlaps = [high - low for (_, high), (low, _) in zip(siblings, outline, strict=False)]
            offsets[child] = max(overlaps, default=-SPACE_ACROSS) + SPACE_ACROSS
            siblings = _side_by_side(siblings, _shifted(outline, offsets[child]))
        middle = offsets[children[-1]] / 2 if children else 0
        for child in children:
            offsets[child] -= middle
        outlines[node] = [(-breadths[node] / 2, breadths[node] / 2), *_shifted(siblings, -middle)]
    return offsets, outlines[root]


def _shifted(outline: Outline, shift: float) -> Outline:
    return [(low + shift, high + shift) for low, high in outline]


def _side_by_side(first: Outline, second: Outline) -> Outline:
    shared = [(low, high) for (low, _), (_, high) in zip(first, second, strict=False)]
    return shared + first[len(shared) :] + second[len(shared) :]
