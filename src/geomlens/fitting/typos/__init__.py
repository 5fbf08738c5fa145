"""The search for wrong entries of a matrix, which `audit`, `diagnose` and `embed` share."""

from geomlens.fitting.typos.view import trusted_view

__all__ = ["trusted_view"]
