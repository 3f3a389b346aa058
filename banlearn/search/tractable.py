"""Keep a network's inference within the limit, giving up as little gain as a quick search can."""

from collections.abc import Sequence

from banlearn.graph import Dag
from banlearn.inference.plan import is_tractable
from banlearn.progress import report
from banlearn.search.offers import Offers, Parents

PLANNED_ATTRIBUTES = 100_000  # Trials × attributes. Planning inference for so many takes a few seconds.

Change = tuple[int, Parents]  # an attribute, and its new parents


def tractable_network(offers: Sequence[Offers], order: list[int], n_levels: Sequence[int]) -> Dag:
    """Start from a network that is sure to be tractable, and give attributes better sets while it stays so.

    The changes are tried all at once, best first. A batch that fails is split in two.
    """
    dag = _with_linked_parents(offers, order)
    if not is_tractable(dag, n_levels):  # Required parents need not be linked.
        dag = Dag(tuple(each.required for each in offers))
    batches = [_improvements(offers, order, dag)]
    n_trials = PLANNED_ATTRIBUTES // len(dag)
    for trial in range(n_trials):
        if not batches:
            break
        report("Limiting the cost of inference", trial / n_trials)
        batch = batches.pop()
        changed = _changed(dag, batch, offers)
        if changed == dag or is_tractable(changed, n_levels):
            dag = changed
        elif half := len(batch) // 2:
            batches += [batch[half:], batch[:half]]
    return dag


def _with_linked_parents(offers: Sequence[Offers], order: list[int]) -> Dag:
    """Each attribute takes its best set that lies within one earlier family.

    Summing the attributes out from last to first then never holds more than a family.
    """
    families: dict[int, set[int]] = {}

    def are_linked(parents: Parents) -> bool:
        return any(families[parent].issuperset(parents) for parent in parents)

    for node in order:
        linked = filter(are_linked, offers[node].within(families))
        families[node] = {*next(linked, offers[node].required), node}
    return Dag(tuple(tuple(sorted(families[node] - {node})) for node in range(len(offers))))


def _improvements(offers: Sequence[Offers], order: list[int], dag: Dag) -> list[Change]:
    """Each attribute's best set of each size, where it beats the present one. The largest gain comes first."""
    rises = {}
    earlier: set[int] = set()
    for node in order:
        present = offers[node].gain(dag.parents[node])
        best_by_size: dict[int, Parents] = {}
        for parents in offers[node].within(earlier):
            best_by_size.setdefault(len(parents), parents)
        for parents in best_by_size.values():
            rises[node, parents] = offers[node].gain(parents) - present
        earlier.add(node)
    return sorted((change for change in rises if rises[change] > 0), key=rises.__getitem__, reverse=True)


def _changed(dag: Dag, changes: list[Change], offers: Sequence[Offers]) -> Dag:
    parents = list(dag.parents)
    for node, new in changes:
        parents[node] = max(parents[node], new, key=offers[node].gain)
    return Dag(tuple(parents))
