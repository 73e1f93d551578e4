"""Randomized values, and what can be reconstructed from them."""
