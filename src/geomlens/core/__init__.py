"""Data types and the algorithms that every stage shares."""
