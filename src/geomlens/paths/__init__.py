"""Shortest paths, and other graph algorithms on arrays."""
