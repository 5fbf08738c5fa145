"""Coordinates in flat, spherical and hyperbolic spaces."""
