"""From counts to a cost per family, and on to the matrix of gains.

A family's counts are n[c, p, x, ...]: the class, the combination of the other parents, and the node. With no other
parent, p has length 1. Any further axes hold a batch of families, so one call scores thousands. Everything is in nats.
"""
