"""What Lastro knows of each language."""
