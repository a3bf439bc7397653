"""Ways to use the graph: the command line, the servers, their history, checks, evaluation and the demo."""
