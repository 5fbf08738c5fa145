"""From text to a table of cells."""
