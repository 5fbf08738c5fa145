"""One call's threads, workers, deadline, progress and memory."""
