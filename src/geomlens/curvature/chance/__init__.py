"""Controls: data of the same size and without structure, to compare a statistic with."""
