"""``python -m geomlens``."""

from geomlens.cli import main

if __name__ == "__main__":
    main()
