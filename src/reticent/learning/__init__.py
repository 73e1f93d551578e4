"""``learn`` and ``predict``: classifiers from plain or protected tables."""
