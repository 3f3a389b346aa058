"""The fitted model: its network, and what can be asked of it."""
