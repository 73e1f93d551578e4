"""Rows into records, and tables into files and back."""
