"""Findings as terminal text and as HTML. Knows no method."""
