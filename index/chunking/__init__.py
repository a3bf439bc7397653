"""Cut a document's text into parents and chunks."""
