"""Write a model as one SELECT. `query` has the steps."""
