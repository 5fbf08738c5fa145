"""Metrics learned from pairs and classes."""
