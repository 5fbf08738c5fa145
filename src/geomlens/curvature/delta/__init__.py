"""Gromov's delta."""
