"""Mail in its three stored forms, each rebuilt as a new .eml file."""
