"""Training a classifier, loading one, and labelling text with it."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeVar

from textgraph_tui.api.inputs import Data, StrPath, make_request, model_path, name_or_rows
from textgraph_tui.config.catalog import DEFAULT_MODEL
from textgraph_tui.config.ignoring import IgnoreSettings
from textgraph_tui.config.options import Value
from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.config.settings import (
    IN_MEMORY,
    ComputeSettings,
    GraphSettings,
    ProtocolSettings,
    ReadSettings,
)
from textgraph_tui.corpus.in_memory import InMemory, check_is_collection, documents_to_predict
from textgraph_tui.deployment.predict import PredictRequest, predict_linked
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, warn_of_notices
from textgraph_tui.pipeline import train as training
from textgraph_tui.runs.classifier import Classifier, StoredModel, load_model
from textgraph_tui.runs.folders import remember_run
from textgraph_tui.runs.record import Status
from textgraph_tui.runs.run import Run
from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.training.predictions import Prediction
from textgraph_tui.utils.paths import user_path

ModelT = TypeVar("ModelT", bound=FittedModel)


def train(
    data: Data,
    model: str = DEFAULT_MODEL,
    settings: Mapping[str, Value] | None = None,
    *,
    output: StrPath | None = None,
    reading: ReadSettings | None = None,
    graph: GraphSettings | None = None,
    protocol: ProtocolSettings | None = None,
    compute: ComputeSettings | None = None,
    vectors: StrPath | None = None,
    encoder: StrPath | None = None,
    classes: StrPath | None = None,
    links: StrPath | None = None,
    ignored: IgnoreSettings | None = None,
    report: Listener = warn_of_notices,
) -> Classifier:
    """Train, score and save a run. Ctrl-C saves the best weights so far, and is then raised.

    Args:
        data: A file, a folder of classes, a known corpus's name, the documents themselves, a
            pandas or Polars frame, or a Hugging Face dataset.
        model: A name from `textgraph models`.
        settings: The model's hyperparameters, as `--set` takes them.
        output: The run's folder. By default it is a new one, which `textgraph runs` lists.
        reading: The format, encoding and columns, where they are not to be found automatically.
        graph: The tokeniser, vocabulary and edge weights.
        protocol: The seed, and how documents are split and labels hidden.
        compute: The device and the number of threads.
        vectors: Word vectors, as `--vectors` takes them.
        encoder: A name on the Hugging Face Hub, a folder or a run.
        classes: A file of class names, as `--classes` takes it. With it, no label is needed.
        links: A file of links between documents, as `--links` takes it.
        ignored: Words and patterns that the model removes from every text, new ones too.
        report: Called with each event. By default, notices become warnings.

    Returns:
        The classifier. Its scores are in `.run.record`.
    """
    given = name_or_rows(data)
    name, rows = (given, None) if isinstance(given, str) else (IN_MEMORY, given)
    request = make_request(
        name,
        model,
        settings,
        reading=reading,
        graph=graph,
        protocol=protocol,
        compute=compute,
        vectors=vectors,
        encoder=encoder,
        classes=classes,
        links=links,
    )
    request = replace(request, ignored=ignored or IgnoreSettings())
    folder = user_path(Path(output)) if output else None
    if folder:
        remember_run(folder)
    folder, record = training.train(request, folder, report, rows)
    if record.status is Status.STOPPED:
        raise KeyboardInterrupt
    return Classifier(Run(folder), compute)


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
    documents = documents_to_predict(texts, model.pipeline.reading, reading)
    if links:
        request = PredictRequest(abstention=abstention or AbstentionSettings(), top=top)
        labelled = predict_linked(model, documents, str(links), request, warn_of_notices)
        return [prediction for _, prediction in labelled]
    return list(model.predict(documents, abstention=abstention, top=top))


def as_model(model: ModelT | StrPath) -> ModelT | StoredModel:
    """The model itself, or the one that this names."""
    return model if isinstance(model, FittedModel) else load(model)
