"""A SQL database behind a guard."""
