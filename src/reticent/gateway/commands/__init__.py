"""The ``query`` commands."""
