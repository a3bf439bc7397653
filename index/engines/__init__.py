"""The two indexes that are derived from the catalog: tantivy for words, and Chroma for vectors."""
