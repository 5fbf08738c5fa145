"""Find, repair and use the geometry of graphs, distance matrices and points.

Only the names in ``__all__`` are public. Each loads on first use, so that the command starts fast.
"""

from threading import RLock

import lazy_loader

from geomlens.core.old_pickles import add_old_modules

__version__ = "0.2.0"

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
add_old_modules()

# Threads that enter Numba's circular imports at different places can fail or wait forever.
_importing = RLock()


def __getattr__(name: str) -> object:
    with _importing:
        return _load(name)
