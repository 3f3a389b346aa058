"""A model, about the class that --positive names."""

from dataclasses import replace
from pathlib import Path

from banlearn.export.model_file import read_model
from banlearn.model.model import Model


def load(path: Path, positive: str | None = None) -> Model:
    return with_positive(read_model(path), positive)


def with_positive(model: Model, label: str | None) -> Model:
    """Without a label, the model keeps the positive class that `fit` was given, if any."""
    return model if label is None else replace(model, positive=model.positive_class(label))
