"""The commands that work on tables about people."""
