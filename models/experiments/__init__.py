"""Traffic, the tap rate and A/B tests, from the event log."""
