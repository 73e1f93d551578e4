"""Checks and attacks on the tables as written. Nothing here imports a method."""
