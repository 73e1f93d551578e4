"""Differentially private sources of answers for the shared miners, paid from a policy's budget."""
