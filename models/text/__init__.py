"""Words: folding, the inverted index, matching, and what is fit to show."""
