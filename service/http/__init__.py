"""What every route shares: keys, limits, JSON and errors."""
