"""The ``suppress`` method, which blanks cells."""
