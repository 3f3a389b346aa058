"""The hidden node. `distillation` gives each class subtypes of its own, and `sharing` gives all classes the same."""
