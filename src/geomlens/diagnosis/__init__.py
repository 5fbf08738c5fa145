"""What the data is, and which geometry it has."""
