"""From a table to a schema, integer codes and counts."""
