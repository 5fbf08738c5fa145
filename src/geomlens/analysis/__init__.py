"""The whole pipeline."""

from geomlens.core.old_pickles import forwarding

__getattr__ = forwarding(__name__)
