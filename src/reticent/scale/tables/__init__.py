"""``anonymize`` and its audit for a large table. Every search and check is the in-memory one."""
