"""Searches for the nearest points."""
