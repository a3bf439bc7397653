"""Make and write what the index stores: layouts, chunks, vectors and generated texts."""
