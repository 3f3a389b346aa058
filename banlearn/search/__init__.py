"""From gains and constraints to a parent per attribute.

Searches work on a weight matrix with d + 1 rows and d columns. weights[i, j] is what attribute j earns with parent i,
and the last row is what it earns with none, so the parent NONE = −1 indexes it. Whatever is ruled out weighs −inf.
"""
