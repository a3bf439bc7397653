"""The two search indexes that are derived from the catalog: tantivy for keywords, and Chroma for vectors."""
