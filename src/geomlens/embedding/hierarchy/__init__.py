"""Hyperbolic coordinates in which the nearest points of each node are its ancestors."""
