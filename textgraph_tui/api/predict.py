"""Loading a classifier, and labelling text with it."""

from collections.abc import Iterator
from os import PathLike

from textgraph_tui.api.inputs import StrPath, as_model, model_path
from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.config.settings import ClusterSettings, ComputeSettings, ReadSettings
from textgraph_tui.corpus.documents import Document
from textgraph_tui.corpus.in_memory import (
    InMemory,
    are_plain_texts,
    check_is_collection,
    documents_to_predict,
)
from textgraph_tui.deployment import predict as predicting
from textgraph_tui.deployment.predict import PredictRequest, predict_linked, predict_shards
from textgraph_tui.deployment.shards import find_shards
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, warn_of_notices
from textgraph_tui.runs.classifier import StoredModel, load_model
from textgraph_tui.training.predictions import Prediction


def load(run: StrPath, compute: ComputeSettings | None = None) -> StoredModel:
    """Load a trained classifier.

    Args:
        run: A run's folder, its name in `textgraph runs`, or a file from `export_model`.
        compute: The device and the number of threads to predict with.

    Returns:
        For a run, a `Classifier`, whose scores are in `.run.record`. For a model file, an
        `ExportedModel`, whose scores are in `.card.record`.
    """
    return load_model(model_path(run), compute)


def predict(
    run: StoredModel | StrPath,
    texts: InMemory,
    *,
    reading: ReadSettings | None = None,
    abstention: AbstentionSettings | None = None,
    top: int = 0,
    links: StrPath | None = None,
) -> list[Prediction]:
    """Label new text.

    Args:
        run: A loaded model, or what `load` takes.
        texts: Documents; texts, which get their positions as ids; a data frame; or a dataset.
        reading: A frame's columns, where they differ from those of the training data.
        abstention: When to give no label. By default every text gets one.
        top: How many of the most probable classes each prediction lists.
        links: A file of links from these documents to the run's, as `--links` takes it.

    Returns:
        A prediction for each, in order.
    """
    if isinstance(texts, PathLike):
        raise InputError("predict takes the texts themselves. For a file, use predict_file.")
    check_is_collection(texts)
    model = as_model(run)
    if not links and are_plain_texts(texts, model.pipeline.reading):
        return list(model.predict(texts, abstention=abstention, top=top))
    documents = documents_to_predict(texts, model.pipeline.reading, reading)
    if links:
        request = PredictRequest(abstention=abstention or AbstentionSettings(), top=top)
        batches = predict_linked(model, documents, str(links), request, warn_of_notices)
        return [each for batch in batches for each in batch.predictions.rows()]
    return list(model.predict(documents, abstention=abstention, top=top))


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
    request = PredictRequest(reading or ReadSettings(), abstention or AbstentionSettings(), top)
    if shards := find_shards(str(path), cluster, report):
        batches = predict_shards(loaded, shards, request, cluster, report)
    else:
        batches = predicting.predict_file(loaded, str(path), request, report)
    for documents, predictions in batches:
        yield from zip(documents, predictions.rows(), strict=True)
