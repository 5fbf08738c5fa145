"""Predicting the edges that a graph lacks."""
