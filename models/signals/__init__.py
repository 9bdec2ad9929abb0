"""What shoppers did: one shopper's history, and the whole shop's counts."""
