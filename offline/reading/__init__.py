"""Read and check a shop's files."""

from maywant.offline.reading.folder import read_data
from maywant.offline.reading.summary import Summary

__all__ = ["Summary", "read_data"]
