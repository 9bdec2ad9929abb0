"""Candidate generation, for queries and for items."""
