"""What the shop has told the service, in SQL."""
