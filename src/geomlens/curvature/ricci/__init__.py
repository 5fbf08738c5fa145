"""Ollivier's and Forman's Ricci curvature."""
