"""PyArrow, which has no type annotations, for turning many numbers into text and back."""

from importlib import import_module

arrow = import_module("pyarrow")
compute = import_module("pyarrow.compute")
#: For every call. Arrow's own allocator reserves more addresses than a cap on memory may allow.
POOL = {"memory_pool": arrow.system_memory_pool()}
