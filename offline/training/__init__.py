"""A training from end to end."""
