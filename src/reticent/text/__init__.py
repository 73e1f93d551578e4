"""Free text: finders of identifiers, and their replacement."""
