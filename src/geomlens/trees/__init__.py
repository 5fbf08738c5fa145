"""Trees fitted to distances, and the nearest hyperbolic metric."""
