"""Two-dimensional maps that keep neighborhoods."""
