"""An evaluation's figures as tables of text, for the terminal and for the page."""

from typing import Any

WIDEST_MATRIX = 8  # with more classes, their labels would make the lines wrap

# Each figure's heading and format.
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
    "rows": ("rows", ","),
    "precision": ("precision", ".1%"),
    "recall": ("recall", ".1%"),
    "predicted": ("predicted", ".1%"),
    "observed": ("observed", ".1%"),
    "threshold": ("threshold", "g"),
    "flagged": ("flagged", ".1%"),
    "lift": ("lift", ".2f"),
}


def figure_tables(result: dict[str, Any]) -> dict[str, tuple[str, list[list[str]]]]:
    """By name, a caption, and rows of which the first is the header."""
    positive = result["positive"]
    ours = next(iter(result["models"]))
    about = "averaged over the classes" if positive is None else f"for {positive}"
    judged = "the most probable class" if positive is None else f"P({positive})"
    models = [{"model": name, **figures} for name, figures in result["models"].items()]
    tables = {
        "models": (f"Scores, with AUC, average precision and KS {about}", _formatted(models)),
        "confusion": (f"Confusion matrix of the {ours}: true class down, predicted across", _confusion(result)),
        "by_class": ("By class", _formatted(result["by_class"])),
        "calibration": (f"Calibration of {judged}, in groups of rows of like size", _formatted(result["calibration"])),
    }
    if result["thresholds"]:
        caption = f"Thresholds: a row is flagged if {judged} is at least this"
        tables["thresholds"] = (caption, _formatted(result["thresholds"]))
    return tables


def _formatted(records: list[dict[str, Any]]) -> list[list[str]]:
    header = [FIGURES[key][0] for key in records[0]]
    rows = [
        ["-" if value is None else format(value, FIGURES[key][1]) for key, value in each.items()] for each in records
    ]
    return [header, *rows]


def _confusion(result: dict[str, Any]) -> list[list[str]]:
    labels = list(map(str, result["classes"]))
    counts = [[label, *map(str, row)] for label, row in zip(labels, result["confusion"], strict=True)]
    if len(labels) > WIDEST_MATRIX:
        counts = [[f"{k} {label}", *row] for k, (label, *row) in enumerate(counts, 1)]
        labels = [str(k) for k in range(1, len(labels) + 1)]
    return [["", *labels], *counts]
