"""The fitted model: its structure, its probability tables, and inference with them."""
