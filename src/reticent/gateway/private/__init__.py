"""Differentially private answers to SQL: what is measured, with what noise, and its error."""
