"""One file for each technique."""
