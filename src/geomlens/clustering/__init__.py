"""Correlation clustering: a search for good clusters, and a relaxation that bounds the best."""
