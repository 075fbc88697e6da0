"""Exporting a model, evaluating it on new data, and labelling and explaining new text."""

from collections.abc import Iterator
from pathlib import Path

from textgraph_tui.analysis.coverage import coverage_curve
from textgraph_tui.analysis.evaluation import Evaluation
from textgraph_tui.analysis.explain import Explanation, attribute_text
from textgraph_tui.analysis.scored_run import Review
from textgraph_tui.api.inputs import Data, RunLike, StrPath, name_or_rows, run_path
from textgraph_tui.api.train import as_model
from textgraph_tui.classification.abstention import OperatingPoint
from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.config.settings import ClusterSettings, ReadSettings
from textgraph_tui.corpus.documents import Document
from textgraph_tui.deployment import evaluate as evaluating
from textgraph_tui.deployment import model_export, predict
from textgraph_tui.deployment.model_export import ModelExport
from textgraph_tui.deployment.predict import predict_shards
from textgraph_tui.deployment.shards import find_shards
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, warn_of_notices
from textgraph_tui.runs.classifier import StoredModel
from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.training.predictions import Prediction
from textgraph_tui.utils.paths import user_path


def export_model(
    run: RunLike,
    path: StrPath,
    *,
    max_size: float | None = None,
    force: bool = False,
    report: Listener = warn_of_notices,
) -> ModelExport:
    """Write a run's model to one safetensors file, which `load` opens.

    Args:
        run: A classifier, a run's folder, or its name in `textgraph runs`.
        path: The file to write.
        max_size: In megabytes. The default model is pruned until it fits.
        force: Replace even what cannot be made again, as `--force` does.
        report: Called with each event. By default, notices become warnings.

    Returns:
        The file's size, and its model card with what compression cost.
    """
    return model_export.export_model(as_model(run), user_path(Path(path)), max_size, report, force)


def explain(
    model: FittedModel | StrPath, text: str, *, label: str | None = None, against: str | None = None
) -> Explanation:
    """Split a text's score among its words.

    Args:
        model: A loaded model, or what `load` takes.
        text: Any text.
        label: The class to explain. By default, the most probable.
        against: Explain the gap to this class.
    """
    if not isinstance(text, str):
        raise InputError(f"explain takes one text, not a {type(text).__name__}.")
    return attribute_text(as_model(model), text).explain(against, label)


def coverage(run: RunLike, split: str | None = None) -> list[OperatingPoint]:
    """Accuracy against coverage: what abstaining below each of up to 100 thresholds would give.

    Args:
        run: A classifier, a run's folder, or its name in `textgraph runs`.
        split: By default, the first of test, validation and train that is scored.
    """
    return coverage_curve(Review(run_path(run)), split).points()


def evaluate(
    model: StoredModel | StrPath,
    data: Data,
    *,
    reading: ReadSettings | None = None,
    split: str | None = None,
    abstention: AbstentionSettings | None = None,
    cluster: ClusterSettings | None = None,
    output: StrPath | None = None,
    report: Listener = warn_of_notices,
) -> Evaluation:
    """Score a model on new data, and test that data for drift.

    Args:
        model: A loaded model, or what `load` takes.
        data: A file, a folder of classes or of shards, or the documents or texts themselves.
        reading: The format, encoding and columns, where they are not to be found automatically.
        split: Use only the rows of this split, such as "test".
        abstention: When to give no label. The scores are then over the documents answered.
        cluster: The Dask cluster that shares out a folder of shards.
        output: A new folder, in which to save a run that has these documents as its test split.
        report: Called with each event. By default, notices become warnings.
    """
    request = evaluating.EvaluateRequest(
        reading or ReadSettings(),
        abstention or AbstentionSettings(),
        split,
        cluster or ClusterSettings(),
    )
    folder = user_path(Path(output)) if output else None
    return evaluating.evaluate(as_model(model), name_or_rows(data), request, folder, report)


def predict_file(
    model: StoredModel | StrPath,
    path: StrPath,
    *,
    reading: ReadSettings | None = None,
    abstention: AbstentionSettings | None = None,
    top: int = 0,
    cluster: ClusterSettings | None = None,
    report: Listener = warn_of_notices,
) -> Iterator[tuple[Document, Prediction]]:
    """Label a file of any length, or a folder of shards, lazily and in order.

    Args:
        top: How many of the most probable classes each prediction lists.

    The other arguments are those of `evaluate`.

    Yields:
        Each document, which has the row's other `columns`, and its prediction.
    """
    loaded, cluster = as_model(model), cluster or ClusterSettings()
    request = predict.PredictRequest(
        reading or ReadSettings(), abstention or AbstentionSettings(), top
    )
    if shards := find_shards(str(path), cluster):
        batches = predict_shards(loaded, shards, request, cluster, report)
    else:
        batches = predict.predict_file(loaded, str(path), request, report)
    for batch in batches:
        yield from batch
