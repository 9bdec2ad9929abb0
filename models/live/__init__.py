"""What has changed since a release was trained: the catalogue, the counts and the pool."""
