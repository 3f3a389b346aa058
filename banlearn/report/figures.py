"""An evaluation's figures as tables of text, for the terminal."""

from typing import Any

WIDEST_MATRIX = 8  # with more classes, their labels would make the lines wrap

Styles = dict[str, tuple[str, str]]  # each figure's heading and format

FIGURES = {
    "accuracy": ("accuracy", ".1%"),
    "standard_error": ("± s.e.", ".1%"),
    "log_loss": ("log loss", ".3f"),
    "auc": ("AUC", ".3f"),
    "average_precision": ("avg precision", ".3f"),
    "ks": ("KS", ".3f"),
    "brier": ("Brier", ".3f"),
    "cost": ("mean cost", ".3f"),
    "model": ("", ""),
    "class": ("class", ""),
    "rows": ("rows", ",.0f"),
    "precision": ("precision", ".1%"),
    "recall": ("recall", ".1%"),
    "predicted": ("predicted", ".1%"),
    "observed": ("observed", ".1%"),
    "threshold": ("threshold", "g"),
    "flagged": ("flagged", ".1%"),
    "lift": ("lift", ".2f"),
}
DIFFERENCES = {
    "model": ("", ""),
    "accuracy": ("accuracy", "+z.1%"),
    "accuracy_standard_error": ("± s.e.", ".1%"),
    "log_loss": ("log loss", "+z.3f"),
    "log_loss_standard_error": ("± s.e.", ".3f"),
    "cost": ("mean cost", "+z.3f"),
    "cost_standard_error": ("± s.e.", ".3f"),
}


def figure_tables(result: dict[str, Any]) -> dict[str, tuple[str, list[list[str]]]]:
    """By name, a caption, and rows of which the first is the header."""
    positive = result["positive"]
    ours = next(iter(result["models"]))
    about = "averaged over the classes" if positive is None else f"for {positive}"
    judged = "the most probable class" if positive is None else f"P({positive})"
    tables = {"models": (f"Scores, with AUC, average precision and KS {about}", _by_model(result["models"], FIGURES))}
    if differences := result.get("minus_naive_bayes"):
        caption = "Difference from naive Bayes. One that is under twice its paired standard error may be chance"
        tables["minus_naive_bayes"] = (caption, _by_model(differences, DIFFERENCES))
    tables |= {
        "confusion": (f"Confusion matrix of the {ours}: true class down, predicted across", _confusion(result)),
        "by_class": ("By class", _formatted(result["by_class"])),
        "calibration": (f"Calibration of {judged}, in groups of rows of like size", _formatted(result["calibration"])),
    }
    if result["thresholds"]:
        caption = f"Thresholds: a row is flagged if {judged} is at least this"
        tables["thresholds"] = (caption, _formatted(result["thresholds"]))
    return tables


def _by_model(models: dict[str, dict[str, Any]], styles: Styles) -> list[list[str]]:
    return _formatted([{"model": name, **figures} for name, figures in models.items()], styles)


def _formatted(records: list[dict[str, Any]], styles: Styles = FIGURES) -> list[list[str]]:
    header = [styles[key][0] for key in records[0]]
    rows = [
        ["-" if value is None else format(value, styles[key][1]) for key, value in each.items()] for each in records
    ]
    return [header, *rows]


def _confusion(result: dict[str, Any]) -> list[list[str]]:
    labels = list(map(str, result["classes"]))
    counts = [[label, *(f"{n:.0f}" for n in row)] for label, row in zip(labels, result["confusion"], strict=True)]
    if len(labels) > WIDEST_MATRIX:
        counts = [[f"{k} {label}", *row] for k, (label, *row) in enumerate(counts, 1)]
        labels = [str(k) for k in range(1, len(labels) + 1)]
    return [["", *labels], *counts]
