"""Files and foreign objects in and out."""

from geomlens.io.reader import Source, load, load_as_given, read
from geomlens.io.staging import Outputs, check_writable
from geomlens.io.writer import write

__all__ = ["Outputs", "Source", "check_writable", "load", "load_as_given", "read", "write"]
