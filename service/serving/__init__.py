"""The releases in use, kept up to date."""
