"""Files and foreign objects in and out."""

from geomlens.io.interpret.options import Weights
from geomlens.io.output.atomic import Outputs, check_writable
from geomlens.io.output.writer import add_data, write
from geomlens.io.reader import Source, load, load_as_given, load_pairs, read

__all__ = [
    "Outputs",
    "Source",
    "Weights",
    "add_data",
    "check_writable",
    "load",
    "load_as_given",
    "load_pairs",
    "read",
    "write",
]
