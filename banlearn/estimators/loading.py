"""From a model file back to an estimator."""

from banlearn.atomic import AnyPath
from banlearn.errors import BanlearnError, listing
from banlearn.estimators.textbook import BANClassifier
from banlearn.estimators.tuned import TunedBANClassifier
from banlearn.export.model_file import read_model


def load(path: AnyPath) -> BANClassifier | TunedBANClassifier:
    """Read a model that `save` or `banlearn fit -o` wrote. The file is plain data: loading runs nothing from it.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    BANClassifier or TunedBANClassifier
        Fitted, and giving the same probabilities as when it was saved.

    Raises
    ------
    BanlearnError
        If the file is cut off, inconsistent, or from a newer banlearn.
    """
    model = read_model(path)
    kind = TunedBANClassifier if model.tuning else BANClassifier
    if unknown := model.parameters.keys() - kind().get_params().keys():
        raise BanlearnError(f"{path} is damaged: it has the unknown parameters {listing(sorted(unknown))}.")
    return kind.from_model(model)
