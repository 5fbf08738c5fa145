"""Sarkar's construction of a tree in hyperbolic space."""

from geomlens.core.old_pickles import forwarding

__getattr__ = forwarding(__name__)
