"""Baskets in each of their layouts. Two features read them, so they live here."""
