"""Evaluating a model on a file, a folder of shards, or documents in memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

from textgraph_tui.analysis.evaluation import Evaluation, summarize
from textgraph_tui.analysis.observations import Observations
from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.config.settings import IN_MEMORY, ClusterSettings, ReadSettings
from textgraph_tui.corpus.class_lists import with_class_names
from textgraph_tui.corpus.documents import SPLIT_NAMES, Document, Split, canonical
from textgraph_tui.corpus.known.manifests import known_corpora
from textgraph_tui.corpus.new_documents import read_new_documents
from textgraph_tui.corpus.readers.label_column import spelled_as
from textgraph_tui.corpus.readers.records import Rows
from textgraph_tui.corpus.source import Source
from textgraph_tui.deployment.saved_evaluation import evaluate_into_run
from textgraph_tui.deployment.shards import Shard, find_shards, map_shards
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, Progress, silent
from textgraph_tui.runs.classifier import StoredModel
from textgraph_tui.runs.training_texts import TrainingTexts
from textgraph_tui.utils.display import counted, listing, quoted
from textgraph_tui.utils.files import check_new_folder

_ROWS_BETWEEN_REPORTS = 4096
_LABEL_SETTINGS = "label_separator", "multi_label", "missing_label", "literal_labels"


@dataclass(frozen=True)
class EvaluateRequest:
    """What to evaluate on, and how. `split` keeps only the rows that are marked so."""

    reading: ReadSettings = field(default_factory=ReadSettings)
    abstention: AbstentionSettings = field(default_factory=AbstentionSettings)
    split: str | None = None
    cluster: ClusterSettings = field(default_factory=ClusterSettings)

    def __post_init__(self) -> None:
        if self.split is not None and SPLIT_NAMES.get(canonical(self.split)) is None:
            raise InputError(
                f"--split cannot be {quoted(self.split)}. Give test, validation or train."
            )


def evaluate(
    model: StoredModel,
    data: str | Rows,
    request: EvaluateRequest,
    output: Path | None = None,
    report: Listener = silent,
) -> Evaluation:
    """Score the model where the documents have labels, and test them all for drift.

    Documents that the model is known to have been trained on are left out of both.

    Args:
        data: A path, a known corpus's name, "-" for standard input, or rows in memory.
        output: A new folder, in which to save a run that has these documents as its test split.
    """
    rule = model.abstention(request.abstention)
    name = data if isinstance(data, str) else IN_MEMORY
    shards = find_shards(name, request.cluster, report)
    if output:
        model.require_run("-o")
        if request.cluster.changed():
            raise InputError("-o keeps every document on this machine. Drop it, or the cluster.")
        if output.suffix.lower() in (".json", ".csv"):
            raise InputError("-o saves a run's folder. For a report, give --json and redirect it.")
        check_new_folder(output)
        documents = _wanted(_read_all(model, data, shards, request, report), request)
        evaluation = evaluate_into_run(model, list(documents), Path(name).name, rule, output)
    elif shards:
        found, _ = _find_training_file(model, _read_all(model, data, shards, request, silent))
        observed, task = Observations(), partial(_observe_shard, request, found)
        for part in map_shards(task, model, shards, request.cluster, report):
            observed.merge(part)
        evaluation = summarize(model, observed, rule)
    else:
        found, documents = _find_training_file(model, _read(model, data, request, report))
        evaluation = summarize(model, _observe(model, documents, request, found, report), rule)
    for caveat in _caveats(model, evaluation):
        report(Notice(caveat))
    return evaluation


def _caveats(model: StoredModel, evaluation: Evaluation) -> Iterator[str]:
    if unknown := evaluation.unknown_labels:
        yield (
            f"The model has no class for {counted(len(unknown), 'label')}: "
            f"{listing(map(quoted, unknown))}. Their documents count as mistakes."
        )
    if model.request.supervision.links:
        yield "The model was trained with --links, and these documents are scored without any."
    if evaluation.labelled and not evaluation.scored:
        yield (
            "There is no score: each labelled document is training data, or has a label that was "
            "chosen, given to a group or made by a model. Give new texts, labelled at random."
        )
    if evaluation.drift and evaluation.drift.cannot_tell:
        yield evaluation.drift.cannot_tell


def _find_training_file(
    model: StoredModel, documents: Iterator[Document]
) -> tuple[TrainingTexts, Iterator[Document]]:
    """Find the model's training texts among the documents. Returns them, and all the documents."""
    if not (own := model.card.training_file):
        return TrainingTexts(), documents
    head = list(islice(documents, own.documents))
    return own.find_in(head, model.pipeline.markup), chain(head, documents)


def _observe_shard(
    request: EvaluateRequest,
    found: TrainingTexts,
    model: StoredModel,
    shard: Shard,
    report: Listener,
) -> Observations:
    documents = _read(model, str(shard.path), request, report, shard.name)
    return _observe(model, documents, request, found, report)


def _observe(
    model: StoredModel,
    documents: Iterator[Document],
    request: EvaluateRequest,
    found: TrainingTexts,
    report: Listener,
) -> Observations:
    known = found or model.training_texts
    if not known and request.split is None:
        documents = _warning_of_marks(documents, report)
    rule = model.abstention(request.abstention)
    return Observations.of(model, _wanted(documents, request), rule, known)


def _wanted(documents: Iterator[Document], request: EvaluateRequest) -> Iterator[Document]:
    wanted = SPLIT_NAMES[canonical(request.split or "")]
    return (each for each in documents if wanted in (None, each.split))


def _warning_of_marks(documents: Iterator[Document], report: Listener) -> Iterator[Document]:
    marked = 0
    for document in documents:
        marked += document.split is Split.TRAIN
        yield document
    if marked:
        report(
            Notice(
                f"The data marks {counted(marked, 'row')} as training data. It is not the file "
                "that this model knows as its own, so they count. To leave them out, give "
                "--split test."
            )
        )


def _read_all(
    model: StoredModel,
    data: str | Rows,
    shards: Sequence[Shard],
    request: EvaluateRequest,
    report: Listener,
) -> Iterator[Document]:
    if not shards:
        yield from _read(model, data, request, report)
    for shard in shards:
        yield from _read(model, str(shard.path), request, report, shard.name)


def _read(
    model: StoredModel,
    data: str | Rows,
    request: EvaluateRequest,
    report: Listener,
    shard: str = "",
) -> Iterator[Document]:
    documents: Iterable[Document]
    if isinstance(data, str) and data.lower() in known_corpora():
        documents = Source(data, request.reading, report)
    else:
        trained = model.pipeline.reading
        reading = _with_label_settings(request.reading, trained)
        documents = read_new_documents(data, reading, trained, report, labelled=True, shard=shard)
    documents = with_class_names(documents, model.card.record.numbered_labels)
    for count, document in enumerate(spelled_as(documents, model.classes)):
        if count % _ROWS_BETWEEN_REPORTS == 0:
            report(Progress(f"Evaluating: {counted(count, 'document')} read"))
        if document.label is not None or document.plain_text.strip():
            yield document


def _with_label_settings(reading: ReadSettings, trained: ReadSettings) -> ReadSettings:
    """The reading settings, with training's flags for label cells where none is given."""
    chosen = {name: getattr(reading, name) or getattr(trained, name) for name in _LABEL_SETTINGS}
    return replace(reading, **chosen)
