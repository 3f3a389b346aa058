"""Tables in, and models, graphs, networks and pictures out."""
