"""A series of releases about the same people."""
