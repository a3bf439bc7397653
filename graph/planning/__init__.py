"""A question across the documents, the SQL database and the graph: its steps, and how each is run."""
