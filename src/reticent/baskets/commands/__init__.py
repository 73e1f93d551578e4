"""The ``baskets`` commands."""
