"""The ``text`` commands."""
