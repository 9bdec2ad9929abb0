"""Releases on disk: their manifests, and how they are verified, loaded and chosen."""
