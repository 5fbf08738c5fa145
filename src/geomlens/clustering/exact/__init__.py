"""Proofs: exact solvers for components, and the star bound that they branch on."""
