"""The two learners, which turn a source of rows into a Model."""
