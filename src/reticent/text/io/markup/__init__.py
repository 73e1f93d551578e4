"""HTML and RTF, each rebuilt from a list of what may stay."""
