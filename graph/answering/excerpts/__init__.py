"""Choose the excerpts that an answer quotes when there is no chat model."""
