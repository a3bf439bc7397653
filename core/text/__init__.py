"""Text in any language: folding, sentences, numbers, dates and search terms."""
