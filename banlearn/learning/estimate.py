"""The tables of a structure, with what they were made from."""

from dataclasses import dataclass, replace

from banlearn.counting.counts import Counts
from banlearn.counting.row_counts import RowCounts
from banlearn.graph import Dag
from banlearn.learning.coded import CodedRows
from banlearn.learning.families import Families
from banlearn.learning.gaps import with_source_gaps_filled
from banlearn.learning.smoothing import Smoothing, Tables, smoothing_for


@dataclass(frozen=True)
class Estimate:
    """`counted` has the rows in which each family is whole, and `filled` has the others shared out too."""

    rows: CodedRows
    counted: Families
    filled: Families
    smoothing: Smoothing
    tables: Tables

    @classmethod
    def of(cls, dag: Dag, counts: Counts, rows: CodedRows, smoothing: str | float) -> "Estimate":
        if isinstance(counts, RowCounts):
            rows = replace(rows, held=counts.rows, has_every_row=True)
        counted = Families.of(counts, dag)
        # Filled counts echo the tables that filled them, so they would ask for too little smoothing.
        chosen = smoothing_for(counted, rows.schema, smoothing)
        filled = with_source_gaps_filled(counted, rows, chosen)
        return cls(rows, counted, filled, chosen, chosen.tables(filled))
