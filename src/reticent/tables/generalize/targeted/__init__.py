"""Generalization that keeps a classifier of one column accurate. Its cells never overlap."""
