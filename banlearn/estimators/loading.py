"""From a model file back to an estimator."""

from banlearn.errors import BanlearnError, listing
from banlearn.estimators.textbook import BANClassifier
from banlearn.estimators.tuned import TunedBANClassifier
from banlearn.files.atomic import AnyPath
from banlearn.files.model_file import read_model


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
    model, name, parameters = read_model(path)
    estimator = TunedBANClassifier() if model.tuning else BANClassifier()
    if name != type(estimator).__name__:
        raise BanlearnError(f"{path} is damaged: its contents aren't those of a {name!r}.")
    if unknown := set(parameters) - set(estimator.get_params()):
        raise BanlearnError(f"{path} is damaged: it has the unknown parameters {listing(sorted(unknown))}.")
    if parameters.get("penalty") == "inf":  # JSON has no infinity
        parameters["penalty"] = float("inf")
    for key in ("required_arcs", "forbidden_arcs"):
        if isinstance(arcs := parameters.get(key), list):
            parameters[key] = [tuple(arc) if isinstance(arc, list) else arc for arc in arcs] or ()
    parameters.pop("n_jobs", None)  # that was a choice for another machine
    return estimator.set_params(**parameters)._adopt(model)
