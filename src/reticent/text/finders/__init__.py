"""Finding identifiers in free text."""

from reticent.text.finders.finder import Finder

__all__ = ["Finder"]
