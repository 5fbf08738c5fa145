"""What a table or an object means: edges, distances or points."""
