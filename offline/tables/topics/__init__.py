"""The topic tree: its clusters, its departments and its names."""
