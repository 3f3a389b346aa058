"""Tune one BAN for P(class | attributes). docs/tuning.md describes the method.

A class's score is a sum of one entry per attribute, from tables laid out like the network's. Sums of such tables on
one forest are again such tables, so several fits can be blended and still fold back into a single BAN.
"""
