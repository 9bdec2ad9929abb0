"""What everything else is made of: arrays, keys, times, errors and limits."""
