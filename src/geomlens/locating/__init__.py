"""`locate`: named positions from measured ranges."""
