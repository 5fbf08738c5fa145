"""Which geometry the data has."""
