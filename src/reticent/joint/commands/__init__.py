"""The ``joint`` commands."""
