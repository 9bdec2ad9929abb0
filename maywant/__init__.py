"""Suggested queries, their items, conversion scores and topics for an online shop."""
