"""Networks: clustering, degree anonymity and random edits."""
