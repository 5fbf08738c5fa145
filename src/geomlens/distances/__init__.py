"""Any input seen as distances: views, trees, neighbors, the metric check and quality."""
