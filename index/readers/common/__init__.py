"""What the readers share: writing Markdown, the limits on a file, and the process in which they run."""
