"""Turn files of other formats into Markdown. These modules are imported only in the worker process."""
