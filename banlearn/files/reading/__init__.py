"""Table files. A reader yields blocks of cells as text, and each column's kind is settled once all are seen."""
