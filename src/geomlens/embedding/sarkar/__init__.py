"""Sarkar's construction of a tree in hyperbolic space."""
