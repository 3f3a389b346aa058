"""From gains and constraints to a structure.

With one parent each, `best.py` runs a search on a matrix of payoffs with d + 1 rows and d columns. Node d is an
imaginary top, the parent of every root, so a forest is a tree under it. payoffs[i, j] is what attribute j earns with
parent i, and −inf if that is ruled out. Such a search returns each attribute's parent in that tree.

With several parents, `several.py` scores sets of parents on the rows, and searches the orders of the attributes.
"""
