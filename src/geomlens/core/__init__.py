"""Data types, errors, results, wording, and how kernels are compiled."""
