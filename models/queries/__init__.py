"""The pool of queries that may be suggested, and the meta-paths that lead to them."""
