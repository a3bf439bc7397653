"""Plan an ingestion: what is new, changed, moved or gone, and which fields it has. `writer.py` applies it."""
