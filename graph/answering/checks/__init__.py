"""Check each sentence that a chat model writes against the sources that it cites."""
