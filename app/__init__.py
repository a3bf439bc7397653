"""The ways to use the graph: the command line, the servers, evaluation, diagnostics and the demo."""
