"""Suppression, rounding and cell keys. ``sensitivity`` alone decides what must be protected."""
