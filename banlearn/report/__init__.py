"""A model for people: the summary and pictures."""
