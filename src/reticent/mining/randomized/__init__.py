"""Randomized rows as a source for the miners."""
