"""A network is a list of factors on a DAG."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add

import numpy as np

from banlearn.graph import Dag
from banlearn.inference.factors import CLASS, COMPONENT_AXES, Factor, log_sum
from banlearn.inference.leaves import SummedLeaves
from banlearn.inference.lookup import Lookup
from banlearn.inference.plan import Plan, plan_for

LOG_OF_ZERO = -200.0  # Only a stand-in for a probability of 0 has a lower log: no count of rows gives one.


@dataclass(frozen=True, eq=False)
class Network:
    """P(class, subtype, row) is proportional to the exponential of the sum of the factors' entries.

    The prior has no variables, and tables[i] has attribute i's family. In a fitted model those are the logs of a plain
    BAN's probabilities, and the tilts, each of one attribute or none, are what its subtypes add.
    """

    dag: Dag
    prior: Factor
    tables: Sequence[Factor]
    tilts: Sequence[Factor] = ()

    @classmethod
    def of_probabilities(cls, dag: Dag, prior: np.ndarray, tables: Sequence[np.ndarray]) -> "Network":
        """From prior[c] and tables[i][c, each parent's level, own level]."""
        factors = [Factor.of_probabilities(dag.family(i), table) for i, table in enumerate(tables)]
        return cls(dag, Factor.of_probabilities((), prior), factors)

    @cached_property
    def factors(self) -> list[Factor]:
        """The tables come first, so that factors[i] is attribute i's."""
        return [*self.tables, self.prior, *self.tilts]

    @cached_property
    def n_levels(self) -> tuple[int, ...]:
        return tuple(table.n_levels[-1] for table in self.tables)

    @cached_property
    def components(self) -> tuple[int, int]:
        """The numbers of classes and of subtypes."""
        n_classes, n_subtypes = (max(factor.logs.shape[axis] for factor in self.factors) for axis in COMPONENT_AXES)
        return n_classes, n_subtypes

    @cached_property
    def plan(self) -> Plan:
        return plan_for(tuple(factor.variables for factor in self.factors), self.n_levels)

    @cached_property
    def constant(self) -> Factor:
        """The sum of the factors that have no variables, and so are in no step."""
        return reduce(add, (factor for factor in self.factors if not factor.variables))

    @cached_property
    def lookup(self) -> Lookup:
        # Going down the graph puts the factors that share variables side by side, and so into fewer bundles.
        return Lookup([self.prior, *(self.tables[i] for i in self.dag.order), *self.tilts])

    @cached_property
    def summed_leaves(self) -> SummedLeaves:
        return SummedLeaves.of(self.factors, self.plan)

    @cached_property
    def for_complete_rows(self) -> "Network":
        """The smallest network with the same P(class | complete row): tilts that all classes share cancel from it."""
        if self.tilts and all(tilt.logs.shape[CLASS] == 1 for tilt in self.tilts):
            return self.without_tilts
        return self

    @cached_property
    def without_tilts(self) -> "Network":
        return replace(self, tilts=()) if self.tilts else self

    @cached_property
    def with_deeper_zeros(self) -> "Network | None":
        """The network with its stand-ins for a probability of 0 squared, or None if it has none.

        Findings are impossible just if this makes them less probable.
        """
        if all(factor.logs.min() > LOG_OF_ZERO for factor in self.factors):
            return None
        prior, *tables = (
            replace(each, logs=np.where(each.logs > LOG_OF_ZERO, each.logs, 2 * each.logs))
            for each in (self.prior, *self.tables)
        )
        return replace(self, prior=prior, tables=tables)

    @property
    def log_prior(self) -> np.ndarray:
        """A fitted network's ln P(c, h). Its tables sum to 1, so only tilts can move this from its prior."""
        return self.conditionals.log_prior if self.tilts else self.prior.logs

    @property
    def log_total(self) -> float:
        """ln Σ exp(the sum of the factors) over all components and rows, which likewise only tilts move from 0."""
        return self.conditionals.log_total if self.tilts else 0.0

    @cached_property
    def conditionals(self) -> "Conditionals":
        """Run the plan with nothing known, and divide each step's table by its message."""
        top = self.constant
        messages: list[Factor] = []
        tables = []
        for step in self.plan:
            combined = reduce(add, [*(self.factors[f] for f in step.factors), *(messages[k] for k in step.inputs)])
            messages.append(combined.sum_out(step.variable))
            tables.append(np.ascontiguousarray((combined - messages[-1]).over(step.scope)))
            if not step.separator:
                top += messages[-1]
        logs = np.broadcast_to(top.logs, self.components)
        log_total = log_sum(logs, COMPONENT_AXES).item()
        return Conditionals(self.plan, log_total, logs - log_total, tables)

    def with_tilts(self, tilts: Sequence[Factor]) -> "Network":
        """With those as well as its own."""
        return replace(self, tilts=[*self.tilts, *tilts])

    def normalised(self) -> "Network":
        """The same distribution as probability tables by class and subtype, without tilts.

        From the leaves up, each table is normalised, and its normaliser goes to the table of a parent. That table
        must have all the normaliser's variables, so an attribute's parents have to be linked, as a forest's are.
        """
        tables = list(self.tables)
        prior = self.prior

        def absorb(factor: Factor) -> None:
            nonlocal prior
            if not factor.variables:
                prior += factor
                return
            [home] = [i for i in factor.variables if set(factor.variables) <= set(self.dag.family(i))]
            tables[home] += factor

        for tilt in self.tilts:
            absorb(tilt)
        for i in reversed(self.dag.order):
            normaliser = tables[i].sum_out(i)
            tables[i] -= normaliser
            absorb(normaliser)
        return Network(self.dag, Factor((), prior.logs - log_sum(prior.logs, COMPONENT_AXES)), tables)


@dataclass(frozen=True)
class Conditionals:
    """A network's distribution, as ln P(c, h) and a table of ln P(variable | separator, c, h) over each step's scope.

    These tables sum to 1, so a question can skip the steps that it knows nothing of, and a sample can draw from them.
    """

    plan: Plan
    log_total: float
    log_prior: np.ndarray
    tables: list[np.ndarray]

    @cached_property
    def turns(self) -> dict[int, int]:
        """Each attribute's step."""
        return {step.variable: k for k, step in enumerate(self.plan)}
