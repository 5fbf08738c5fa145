"""The likeliest coordinates of a graph whose chance of an edge falls with distance."""
