"""Answers without rows: policies, protected aggregates and tabulations."""
