"""The model spaces: their names, coordinates and distances."""
