"""Networks in files and in NetworkX."""
