"""`maywant evaluate`: figures on a held-out part of the log, and their page."""
