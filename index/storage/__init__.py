"""The catalog: its tables and format, on SQLite or PostgreSQL, and how it is read and changed."""
