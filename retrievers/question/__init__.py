"""Read a question by rule: the documents, parts, dates and limits that it names."""
