"""Exact inference: a network is a list of factors, and a plan says in which order to sum its attributes out.

Arrays of logs have the axes [class, subtype, ...]. Either of the two has length 1 where the numbers don't depend on it,
and a plain BAN has one subtype. A class with one of its subtypes is a component.
"""
