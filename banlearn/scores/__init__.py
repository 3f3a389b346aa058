"""From counts to a cost per family, and on to the matrix of gains.

A family's counts are n[c, p, x, ...]: class, other parent, node. An absent parent is an axis of length 1, and any
further axes hold a batch of families, so one call scores thousands of pairs. Everything is in nats.
"""
