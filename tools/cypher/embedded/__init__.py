"""A graph in one file under the home, loaded from CSV files and read with the ladybug engine."""
