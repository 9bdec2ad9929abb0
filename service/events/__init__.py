"""Events on their way from a request to the store, the workers and the log."""
