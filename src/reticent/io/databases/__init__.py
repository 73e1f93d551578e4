"""Tables in a database, as input and as output."""
