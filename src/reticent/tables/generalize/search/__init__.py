"""The searches that choose how to generalize. They see grouped counts, never rows."""
