"""Where the trainer's work runs, and how its progress shows."""
