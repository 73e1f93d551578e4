"""Documents, wherever they are kept."""
