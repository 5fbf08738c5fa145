"""The readings that a table may have, the evidence on each, and the choice among them."""
