"""Cut a document's text into parents and chunks: `outline` finds its headings, and `splitter` cuts it."""
