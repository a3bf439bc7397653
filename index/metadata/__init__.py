"""Where a document's fields come from: front matter, sidecar files, rules by path, or a chat model."""
