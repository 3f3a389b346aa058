"""The model file: versioned JSON, which docs/formats.md describes."""

from banlearn.export.model_file.reading import holds_a_model, read_model
from banlearn.export.model_file.writing import write_model

__all__ = ["holds_a_model", "read_model", "write_model"]
