"""Local measures of curvature."""
