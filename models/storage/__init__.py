"""What a home holds on disk, and writes that a crash cannot tear."""
