"""Generalization: from options to a job, its search, and the verified rows."""
