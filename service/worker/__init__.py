"""One worker process: its components, and the chores beside its requests."""
