"""Learn the hidden node. `choice` has the steps."""
