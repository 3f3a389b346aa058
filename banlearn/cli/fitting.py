"""The command that learns from a table."""

from dataclasses import replace
from pathlib import Path

from banlearn.cli.exporting import write_export
from banlearn.cli.learners import for_file, learner_of
from banlearn.cli.options import ColumnChoices, FileOptions, ModelOptions, check_outputs, given
from banlearn.cli.terminal import say, say_json, tell
from banlearn.data.sources import Chunks
from banlearn.export.formats import export_format
from banlearn.export.model_file import write_model
from banlearn.reading.options import ReadOptions
from banlearn.reading.training_file import TrainingFile
from banlearn.report.summary import summary


def fit(
    table: str,
    target: str,
    positive: str | None,
    output: Path | None,
    exports: list[Path],
    as_json: bool,
    file_options: FileOptions,
    column_options: ColumnChoices,
    model_options: ModelOptions,
) -> None:
    check_outputs([output, *exports] if output else exports, [table])
    for path in exports:
        export_format(path)
    learner = learner_of(model_options)
    options = ReadOptions(target, n_jobs=learner.n_jobs, **given(file_options, column_options))
    with TrainingFile.open(table, options) as file:
        model = for_file(learner, file, positive).learn(Chunks(file.chunks))
    if positive is not None:
        model = replace(model, positive=model.positive_class(positive))
    if output:
        write_model(output, model)
        tell(f"Saved the model to {output}")
    names = {str(path): write_export(model, path, quiet=as_json) for path in exports}
    if as_json:
        say_json({**model.describe(), "exports": names})
    else:
        say(summary(model))
