"""Ways to use the graph: the command line, its checks, evaluation and the demo."""
