"""The loop that every command runs: options in, a verified release out, audits and reports."""
