"""Sum the plan's leaves out once and for all, so that their gaps cost a row only a lookup.

A leaf is a step without inputs. Its message for a gap is the same in every row, so it can stand in the leaf's table as
one more level. About half the attributes of a forest are leaves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add

import numpy as np

from banlearn.inference.factors import Factor
from banlearn.inference.lookup import Lookup
from banlearn.inference.plan import Plan, Step


@dataclass(frozen=True, eq=False)
class SummedLeaves:
    """Factors and a plan in which the attributes of `gap_levels` have that level for a gap, and so are never summed."""

    factors: list[Factor]
    plan: Plan
    lookup: Lookup
    gap_levels: dict[int, int]

    @classmethod
    def of(cls, factors: Sequence[Factor], plan: Plan) -> "SummedLeaves":
        kept = [factor for factor in factors if not factor.variables]
        gap_levels = {}
        leaves: dict[int, int] = {}  # By a leaf's step, the position of its new factor.
        turns: dict[int, int] = {}  # By any other step, its position in the new plan.
        steps: list[Step] = []
        for k, step in enumerate(plan):
            own = [factors[f] for f in step.factors]
            if step.inputs or step.is_wide:
                positions = (*range(len(kept), len(kept) + len(own)), *(leaves[j] for j in step.inputs if j in leaves))
                turns[k] = len(steps)
                steps.append(
                    replace(step, factors=positions, inputs=tuple(turns[j] for j in step.inputs if j in turns))
                )
                kept += own
            else:
                table = reduce(add, own)
                levels = [table.over(step.scope), table.sum_out(step.variable).over(step.scope)]
                gap_levels[step.variable] = levels[0].shape[-1]
                leaves[k] = len(kept)
                kept.append(Factor(step.scope, np.concatenate(levels, -1)))
        return cls(kept, tuple(steps), Lookup(kept), gap_levels)
