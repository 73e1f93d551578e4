"""Synthetic rows under differential privacy."""
