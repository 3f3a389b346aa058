"""Pictures, drawn with matplotlib from a graph or a row of terms. Lengths are in points."""
