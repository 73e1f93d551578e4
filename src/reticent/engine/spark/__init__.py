"""The engine for Spark."""
