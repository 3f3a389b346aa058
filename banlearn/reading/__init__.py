"""From a file to a table. A format yields blocks of cells, and each column's kind is settled once all are seen."""
