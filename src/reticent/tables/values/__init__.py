"""Releases whose cells are plain values, drawn from each group's means and spreads."""
