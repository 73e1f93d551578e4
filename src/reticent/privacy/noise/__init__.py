"""Noise that protects: for aggregates, and for the values of single rows."""
