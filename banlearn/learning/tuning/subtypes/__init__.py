"""The hidden node. `distillation` teaches it patterns, and `fine_tuning` mends the answers on few findings."""
