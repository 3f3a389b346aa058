"""From gains and constraints to a Forest.

Searches work on a matrix of payoffs with d + 1 rows and d columns. Node d is an imaginary top, the parent of every
root, so a forest is a tree under it. payoffs[i, j] is what attribute j earns with parent i, and −inf if that is ruled
out. A search returns each attribute's parent in that tree.
"""
