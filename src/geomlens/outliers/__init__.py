"""`audit`: the wrong entries of a matrix or a graph, and their true values."""
