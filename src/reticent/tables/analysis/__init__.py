"""The steward's own regression, fitted to an original and to its release."""
