"""Project and Forget: the loop, the active set, objectives and oracles."""
