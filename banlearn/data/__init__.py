"""From a table in memory to a schema and integer codes."""
