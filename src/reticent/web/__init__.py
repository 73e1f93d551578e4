"""The workbench: a local page over the public API."""
