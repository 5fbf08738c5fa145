"""Heuristics that find good clusterings."""
