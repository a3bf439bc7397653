"""The databases, in SQLite or PostgreSQL: the catalog of documents, and the history of runs and threads."""
