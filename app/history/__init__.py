"""What was asked and answered: the log of runs, and conversations."""
