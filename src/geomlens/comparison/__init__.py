"""Which space and dimension serve best, measured on what the fits never saw."""
