"""Read PDF files. Start at `reader`, which lists the steps."""
