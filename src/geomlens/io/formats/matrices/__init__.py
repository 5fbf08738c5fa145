"""Formats that hold a matrix of distances."""
