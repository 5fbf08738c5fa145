"""Positions from sparse measured ranges, on plain arrays."""
