"""From a path to bytes or text."""
