"""Learn BAN classifiers: naive Bayes in which each attribute may have more parents."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from banlearn.errors import BanlearnError, DataWarning
from banlearn.version import __version__ as __version__

if TYPE_CHECKING:
    from banlearn.estimators.loading import load
    from banlearn.estimators.scoring import score_structure
    from banlearn.estimators.tables import read_table
    from banlearn.estimators.textbook import BANClassifier
    from banlearn.estimators.tuned import TunedBANClassifier

__all__ = [
    "BANClassifier",
    "BanlearnError",
    "DataWarning",
    "TunedBANClassifier",
    "load",
    "read_table",
    "score_structure",
]

# Imported on first use, so that `banlearn --help` doesn't wait for pandas and scikit-learn.
_HOMES = {
    "BANClassifier": "estimators.textbook",
    "TunedBANClassifier": "estimators.tuned",
    "load": "estimators.loading",
    "read_table": "estimators.tables",
    "score_structure": "estimators.scoring",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'banlearn' has no attribute {name!r}")
    return getattr(import_module(f"banlearn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
