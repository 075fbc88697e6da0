"""Evaluating a model on a file, a folder of shards, or documents in memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path

from textgraph_tui.analysis.evaluation import Evaluation, summarize
from textgraph_tui.analysis.observations import Observations
from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.config.settings import IN_MEMORY, ClusterSettings, ReadSettings
from textgraph_tui.corpus.class_lists import with_class_names
from textgraph_tui.corpus.documents import SPLIT_NAMES, Document, Split, canonical
from textgraph_tui.corpus.known.manifests import known_corpora
from textgraph_tui.corpus.new_documents import read_new_documents
from textgraph_tui.corpus.readers.label_spellings import spelled_as
from textgraph_tui.corpus.readers.records import Rows
from textgraph_tui.corpus.source import Source
from textgraph_tui.deployment.evaluation_run import evaluate_into_run
from textgraph_tui.deployment.shards import Shard, find_shards, map_shards
from textgraph_tui.errors import InputError
from textgraph_tui.events import Notice, Progress, Report, ignore
from textgraph_tui.runs.classifier import StoredModel
from textgraph_tui.utils.display import counted, listing, quoted
from textgraph_tui.utils.files import check_new_folder

_ROWS_BETWEEN_REPORTS = 4096
# Short texts recur by chance, and so few cannot move a score far.
_LEAST_LEAKED_SHARE = 0.01
_LEAST_FOR_DRIFT = 30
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
    report: Report = ignore,
) -> Evaluation:
    """Score the model where the documents have labels, and test them all for drift.

    Args:
        data: A path, a known corpus's name, "-" for standard input, or rows in memory.
        output: A new folder, in which to save a run that has these documents as its test split.
    """
    rule = model.abstention(request.abstention)
    name = data if isinstance(data, str) else IN_MEMORY
    shards = find_shards(name, request.cluster)
    if output:
        model.require_run("-o")
        if request.cluster.changed():
            raise InputError("-o keeps every document on this machine. Drop it, or the cluster.")
        if output.suffix.lower() in (".json", ".csv"):
            raise InputError("-o saves a run's folder. For a report, give --json and redirect it.")
        check_new_folder(output)
        parts = [_read(model, str(each.path), request, report, each) for each in shards]
        documents = list(chain(*parts) if parts else _read(model, data, request, report))
        evaluation = evaluate_into_run(model, documents, Path(name).name, rule, output)
    elif shards:
        observed = Observations()
        for part in map_shards(partial(_observe, request), model, shards, request.cluster, report):
            observed.merge(part)
        evaluation = summarize(model, observed, rule)
    else:
        observed = Observations.of(model, _read(model, data, request, report), rule)
        evaluation = summarize(model, observed, rule)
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
    if (drift := evaluation.drift) and not drift.detected:
        sizes = {"new": evaluation.documents, "held-out": drift.reference_documents}
        kind = min(sizes, key=sizes.__getitem__)
        if sizes[kind] < _LEAST_FOR_DRIFT:
            documents = counted(sizes[kind], f"{kind} document")
            yield f"With {documents}, the tests would miss all but the largest drift."


def _observe(
    request: EvaluateRequest, model: StoredModel, shard: Shard, report: Report
) -> Observations:
    documents = _read(model, str(shard.path), request, report, shard)
    return Observations.of(model, documents, model.abstention(request.abstention))


def _read(
    model: StoredModel,
    data: str | Rows,
    request: EvaluateRequest,
    report: Report,
    shard: Shard | None = None,
) -> Iterator[Document]:
    documents: Iterable[Document]
    if isinstance(data, str) and data.lower() in known_corpora():
        documents = Source(data, request.reading, report)
    else:
        trained = model.pipeline.reading
        reading = _with_label_settings(request.reading, trained)
        documents = read_new_documents(
            data,
            reading,
            trained,
            report,
            labelled=True,
            id_prefix=shard.id_prefix if shard else "",
        )
    if shard and (split := shard.split) is not None:
        documents = (
            each._replace(split=split) if each.split is None else each for each in documents
        )
    wanted = SPLIT_NAMES[canonical(request.split or "")]
    labelled = marked = leaked = 0
    documents = with_class_names(documents, model.card.record.numbered_labels)
    for count, document in enumerate(spelled_as(documents, model.classes)):
        if count % _ROWS_BETWEEN_REPORTS == 0:
            report(Progress(f"Evaluating: {counted(count, 'document')} read"))
        is_blank = document.label is None and not document.plain_text.strip()
        if wanted in (None, document.split) and not is_blank:
            marked += document.split is Split.TRAIN
            if document.label is not None:
                labelled += 1
                leaked += document.text in model.training_texts
            yield document
    if marked and wanted is None:
        report(
            Notice(
                f"The data marks {counted(marked, 'row')} as training data, and a model does "
                "better on what it has learnt from. To leave them out, give --split test."
            )
        )
    elif leaked > _LEAST_LEAKED_SHARE * labelled:
        report(
            Notice(
                f"The run was trained on {leaked:,} of these {counted(labelled, 'labelled text')}, "
                "so the scores overstate how it does on new ones."
            )
        )


def _with_label_settings(reading: ReadSettings, trained: ReadSettings) -> ReadSettings:
    """Label cells mean what they meant in training, unless a flag says otherwise."""
    chosen = {name: getattr(reading, name) or getattr(trained, name) for name in _LABEL_SETTINGS}
    return replace(reading, **chosen)
