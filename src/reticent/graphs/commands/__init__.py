"""The ``graph`` commands."""
