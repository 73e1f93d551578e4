"""The door for users' tables and baskets: files, frames and databases."""
