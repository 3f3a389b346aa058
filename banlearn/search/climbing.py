"""A good order of many attributes, by iterated local search. A move takes one attribute to another place."""

from collections.abc import Sequence

import numpy as np

from banlearn.search.offers import Offers, Parents

# The temperature of each shake, as a share of the mean gain of an attribute's best set. The hottest all but forgets the
# order, and the coolest keeps its outline. Many short shakes find more than slow annealing does in the same time.
SHAKES = np.geomspace(0.6, 0.03, 20)
MOST_SHAKEN = 200  # With more attributes, a shake spoils more somewhere than it mends elsewhere.
TIES = 1e-9  # In nats. This temperature only chooses among equally good places.


def shaken_order(offers: Sequence[Offers], start: list[int], rng: np.random.Generator) -> list[int]:
    """Climb from `start`. Then shake the best order so far and climb again, many times over."""
    mean_gain = np.mean([each.gains[0] - each.gains[-1] for each in offers])
    order = Order(offers, start)
    best = start
    best_total = -np.inf
    for temperature in [TIES, *(mean_gain * SHAKES)]:
        order.reset(best)
        order.sweep(temperature, rng)
        order.climb(rng)
        if order.total() > best_total:
            best, best_total = order.nodes.tolist(), order.total()
    return best


def climbed_order(offers: Sequence[Offers], start: list[int], rng: np.random.Generator) -> list[int]:
    order = Order(offers, start)
    order.climb(rng)
    return order.nodes.tolist()


class Order:
    """An order, with what makes a move cheap: late[i, s] counts the parents in i's s-th set that come after i."""

    def __init__(self, offers: Sequence[Offers], nodes: list[int]) -> None:
        size = len(offers)
        # A last column stands for having no set at all, so that every row has a set without late parents.
        self._gains = np.full((size, 1 + max(len(each.sets) for each in offers)), -np.inf)
        self._late = np.zeros(self._gains.shape, np.int8)
        self._parents = [_padded(each.sets, size) for each in offers]
        children: list[list[int]] = [[] for _ in offers]
        for node, each in enumerate(offers):
            self._gains[node, : len(each.sets)] = each.gains
            for parent in set().union(*each.sets):
                children[parent].append(node)
        self._children = [np.array(each, np.intp) for each in children]
        self._holds = [self._sets_holding(node) for node in range(size)]
        self.reset(nodes)

    def reset(self, nodes: list[int]) -> None:
        self.nodes = np.array(nodes)
        self._positions = np.append(np.argsort(nodes), -1)  # The extra entry is for the padding of short sets.
        for node in nodes:
            self._count_late(node)

    def _sets_holding(self, parent: int) -> np.ndarray:
        """holds[k, s] is 1 if the s-th set of the parent's k-th possible child has that parent."""
        holds = np.zeros((len(self._children[parent]), self._late.shape[1]), np.int8)
        for k, child in enumerate(self._children[parent]):
            holds[k, : self._parents[child].shape[1]] = (self._parents[child] == parent).any(0)
        return holds

    def _count_late(self, node: int) -> None:
        is_late = self._positions[self._parents[node]] > self._positions[node]
        self._late[node, : is_late.shape[1]] = is_late.sum(0)

    def total(self) -> float:
        """The gain of each attribute's first set without late parents, added up."""
        return self._gains[np.arange(len(self.nodes)), self._late.argmin(1)].sum()

    def climb(self, rng: np.random.Generator) -> None:
        """Move each attribute to its best place, until no move helps."""
        before = -np.inf
        while self.total() > before:
            before = self.total()
            self.sweep(TIES, rng)

    def sweep(self, temperature: float, rng: np.random.Generator) -> None:
        for node in rng.permutation(len(self.nodes)).tolist():
            self._move(node, temperature, rng)

    def _move(self, node: int, temperature: float, rng: np.random.Generator) -> None:
        """Put the node in a place drawn with a probability proportional to exp(the total gain there / temperature)."""
        children, holds = self._children[node], self._holds[node]
        position = self._positions[node]
        self._positions[self.nodes[position + 1 :]] -= 1  # The node is taken out, and the others close up.
        late_if_first = self._late[children] - holds * (self._positions[children] < position)[:, None]
        with_node = self._gains[children, late_if_first.argmin(1)]
        without_node = self._gains[children, (late_if_first + holds).argmin(1)]

        # Each step along the order costs a child this parent, and may give the node a better set of its own.
        losses = np.zeros(len(self.nodes))
        losses[self._positions[children] + 1] = with_node - without_node
        own = np.full(len(self.nodes), -np.inf)
        first_places = self._positions[self._parents[node]].max(0) + 1
        np.maximum.at(own, first_places, self._gains[node, : len(first_places)])
        totals = np.maximum.accumulate(own) - losses.cumsum()
        place = (totals + temperature * rng.gumbel(size=len(totals))).argmax()

        self._late[children] = late_if_first + holds * (self._positions[children] < place)[:, None]
        if place < position:
            self.nodes[place + 1 : position + 1] = self.nodes[place:position]
        else:
            self.nodes[position:place] = self.nodes[position + 1 : place + 1]
        self.nodes[place] = node
        self._positions[self.nodes] = np.arange(len(self.nodes))
        self._count_late(node)


def _padded(sets: list[Parents], padding: int) -> np.ndarray:
    """parents[k, s]: the k-th parent of the s-th set."""
    width = max(1, *map(len, sets))
    return np.array([parents + (padding,) * (width - len(parents)) for parents in sets]).T.copy()
