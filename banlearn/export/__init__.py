"""A model as a file: its own format, graphs, networks and predictions."""
