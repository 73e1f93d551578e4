"""SQL aggregates: understood, rebuilt, and answered with noise or under the classic controls."""
