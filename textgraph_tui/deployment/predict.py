"""Labelling a file, a pipe or a folder of shards, and writing the predictions."""

import io
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.config.settings import STANDARD_INPUT, ClusterSettings, ReadSettings
from textgraph_tui.corpus.cells import json_object
from textgraph_tui.corpus.documents import Document, column_names, renamed_beside
from textgraph_tui.corpus.features import has_feature_tokens
from textgraph_tui.corpus.new_documents import read_new_documents
from textgraph_tui.deployment.shards import Shard, map_shards
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, silent
from textgraph_tui.runs import layout
from textgraph_tui.runs.classifier import StoredModel
from textgraph_tui.training.fitted import BATCH_SIZE
from textgraph_tui.training.predictions import Predictions
from textgraph_tui.utils.batching import LineStream, batched, prefetched
from textgraph_tui.utils.csv_files import write_csv
from textgraph_tui.utils.display import listing, one_line, printable_json
from textgraph_tui.utils.files import atomic_write, check_new_folder, write_bytes, write_json
from textgraph_tui.utils.paths import user_path

MANIFEST, SUCCESS = "_manifest.json", "_SUCCESS"

Column = Sequence[Any]  # all numbers, or else texts among which may be None
_to_json = json.JSONEncoder().encode


class Labelled(NamedTuple):
    """A batch of documents, with their predictions."""

    documents: list[Document]
    predictions: Predictions


@dataclass(frozen=True)
class PredictRequest:
    """How to read a file, and what each line of the output holds."""

    reading: ReadSettings = field(default_factory=ReadSettings)
    abstention: AbstentionSettings = field(default_factory=AbstentionSettings)
    top: int = 0
    novelty: bool = True
    keep_columns: bool = False
    links: str | None = None  # a file of links to the run's documents


def predict_file(
    model: StoredModel,
    name: str,
    request: PredictRequest,
    report: Listener = silent,
    shard: str = "",
) -> Iterator[Labelled]:
    """Label a file, or `-` for standard input, a batch at a time.

    A batch of piped lines ends at the last that has arrived, so none waits for a later one.
    """
    stdin = (
        LineStream(cast(io.BufferedIOBase, sys.stdin.buffer)) if name == STANDARD_INPUT else None
    )
    documents = read_new_documents(
        name,
        request.reading,
        model.pipeline.reading,
        report,
        stdin=cast(IO[bytes] | None, stdin),
        shard=shard,
    )
    if request.links:
        yield from predict_linked(model, documents, request.links, request, report)
        return
    chunks = batched(documents, BATCH_SIZE, stdin.is_drained if stdin else None)
    if model.request.compute.thread_count > 1 and not stdin and user_path(name).is_file():
        chunks = prefetched(chunks)
    for chunk in chunks:
        yield _labelled(model, chunk, request)


def predict_linked(
    model: StoredModel,
    documents: Iterable[Document],
    links: str,
    request: PredictRequest,
    report: Listener = silent,
) -> Iterator[Labelled]:
    """Label documents whose links to the run's are in the file `links`. It reads them all first."""
    documents = list(documents)
    linked = model.read_links(links, [each.id for each in documents], report)
    for start in range(0, len(documents), BATCH_SIZE):
        rows = slice(start, start + BATCH_SIZE)
        yield _labelled(model, documents[rows], request, linked[rows])


def _labelled(
    model: StoredModel,
    documents: list[Document],
    request: PredictRequest,
    links: csr_array | None = None,
) -> Labelled:
    rule = model.abstention(request.abstention)
    novelty = request.novelty or rule.max_novelty is not None
    inference = model.infer([each.text for each in documents], novelty=novelty, links=links)
    ids = [each.id for each in documents]
    return Labelled(documents, inference.predictions(ids, rule, request.top))


def json_lines(batches: Iterable[Labelled], request: PredictRequest) -> Iterator[str]:
    """Each batch as JSON Lines, whose objects are those of `Prediction.to_dict`."""
    for documents, predictions in batches:
        columns = predictions._asdict()
        tops = columns.pop("top")
        cells = {name: _json_cells(column) for name, column in columns.items()}
        if request.top:
            cells["top"] = (json.dumps([vars(each) for each in top]) for top in tops)
        template = "{" + ", ".join(f'"{name}": %s' for name in cells) + "%s\n"
        ends = ["}"] * len(documents)
        if request.keep_columns:
            ends = [_json_end(each, tuple(cells)) for each in documents]
        yield "".join(map(template.__mod__, zip(*cells.values(), ends, strict=True)))


def text_lines(batches: Iterable[Labelled], request: PredictRequest) -> Iterator[str]:
    """Each batch as tab-separated lines that are safe to show.

    JSON rows may differ in their columns, so each column keeps the place where it first appeared.
    """
    kept: dict[str, None] = {}
    for documents, predictions in batches:
        if request.keep_columns:
            kept |= dict.fromkeys(column_names(documents))
        columns = [*_own_columns(predictions, request).values(), *_kept_columns(documents, kept)]
        yield "".join("\t".join(row) + "\n" for row in zip(*map(_shown, columns), strict=True))


def write_json_lines(path: Path, batches: Iterable[Labelled], request: PredictRequest) -> None:
    """Write what `predict --json` prints, atomically."""
    with atomic_write(path) as file:
        file.writelines(lines.encode() for lines in json_lines(batches, request))


def write_table(path: Path, batches: Iterable[Labelled], request: PredictRequest) -> None:
    """Write a CSV file with the texts, atomically. The first batch says which columns there are."""
    batches = iter(batches)
    first = list(islice(batches, 1))
    own = dict.fromkeys(["id", "label", "probability", "text"])
    kept: tuple[str, ...] = ()
    for documents, predictions in first:
        own |= dict.fromkeys(_own_columns(predictions, request))
        kept = tuple(column_names(documents)) if request.keep_columns else ()

    def rows(batch: Labelled) -> Iterator[tuple[object, ...]]:
        documents, predictions = batch
        for document in documents if request.keep_columns else ():
            if late := document.columns.keys() - kept:
                raise InputError(
                    f"Document {document.id} has columns that the first documents lack: "
                    f"{listing(sorted(late))}. To keep them, write a .jsonl file."
                )
        found = _own_columns(predictions, request)
        found["text"] = [
            each.plain_text if has_feature_tokens(each.text) else each.text for each in documents
        ]
        columns = (_rounded(found[name]) for name in own)
        return zip(*columns, *_kept_columns(documents, kept), strict=True)

    header = [*own, *renamed_beside(tuple(own), kept)]
    write_csv(path, header, chain.from_iterable(map(rows, chain(first, batches))))


def _own_columns(predictions: Predictions, request: PredictRequest) -> dict[str, Column]:
    """The id, the label and the probability, and then the columns that the request adds."""
    names = ["id", "label", "probability"]
    names += ["predicted"] if request.abstention.abstains else []
    names += ["novelty"] if request.novelty else []
    columns = {name: getattr(predictions, name) for name in names}
    if request.top:
        for rank, classes in enumerate(zip(*predictions.top, strict=True), start=1):
            columns[f"label_{rank}"] = [each.label for each in classes]
            columns[f"probability_{rank}"] = [each.probability for each in classes]
    return columns


def _kept_columns(documents: list[Document], names: Iterable[str]) -> list[Column]:
    return [[each.columns.get(name) for each in documents] for name in names]


def _rounded(column: Column) -> Column:
    return np.round(column, 6).tolist() if isinstance(column[0], float) else column


def _shown(column: Column) -> Iterable[str]:
    if isinstance(column[0], float):
        return map("{:.4f}".format, column)
    cells = {each: one_line(each or "", len(each or "")) for each in set(column)}
    return map(cells.__getitem__, column)


def _json_cells(column: Column) -> Iterable[str]:
    if isinstance(column[0], int | float):
        return json.dumps(column)[1:-1].split(", ")
    cells = {each: _to_json(each) for each in set(column)}
    return map(cells.__getitem__, column)


def _json_end(document: Document, own: tuple[str, ...]) -> str:
    """What follows a prediction's own fields: the document's other columns."""
    if not (columns := document.columns):
        return "}"
    kept = dict(zip(renamed_beside(own, tuple(columns)), columns.values(), strict=True))
    return f", {printable_json(json_object(kept))[1:]}"


def predict_shards(
    model: StoredModel,
    shards: Sequence[Shard],
    request: PredictRequest,
    cluster: ClusterSettings,
    report: Listener = silent,
) -> Iterator[Labelled]:
    """Yield the labelled batches of all the shards, in order."""
    task = partial(_listed if cluster.changed() else _batches, request)
    for batches in map_shards(task, model, shards, cluster, report):
        yield from batches


def write_shards(
    model: StoredModel,
    shards: Sequence[Shard],
    folder: Path,
    request: PredictRequest,
    cluster: ClusterSettings,
    report: Listener = silent,
) -> int:
    """Write a JSON Lines file for each shard that lacks one, or that has changed since.

    Returns:
        How many shards were labelled in this call.

    Raises:
        InputError: The folder holds other files, or predictions made with other settings.
    """
    _check_places(shards, folder)
    settings = json.loads(json.dumps({"model": model.checksum} | asdict(request)))
    stamps = {each.name: [(stat := each.path.stat()).st_size, stat.st_mtime_ns] for each in shards}
    for name, stamp in _earlier_stamps(folder, settings).items():
        if stamps.get(name) != stamp:
            _part(folder, name).unlink(missing_ok=True)
    (folder / SUCCESS).unlink(missing_ok=True)
    write_json(folder / MANIFEST, {"settings": settings, "shards": stamps})
    missing = [each for each in shards if not _part(folder, each.name).exists()]
    task = partial(_write_part, request, folder.absolute())
    for part in map_shards(task, model, missing, cluster, report):
        if not part.exists():
            raise InputError(f"A worker wrote {part} elsewhere. Give -o a folder that all share.")
    write_bytes(folder / SUCCESS, b"")
    return len(missing)


def _check_places(shards: Sequence[Shard], folder: Path) -> None:
    """Refuse an output folder among the shards, and two shards that would share an output file."""
    sources = {each.path.parents[up] for each in shards for up in range(each.name.count("/") + 1)}
    for source in sources:  # a linked subfolder may be anywhere
        if folder.resolve().is_relative_to(source.resolve()):
            raise InputError(f"{folder} is among the shards. Give -o a folder outside {source}.")
    owners: dict[str, str] = {}
    for shard in shards:
        part = _part(folder, shard.name)
        # Many file systems ignore case.
        if (owner := owners.setdefault(str(part).casefold(), shard.name)) != shard.name:
            raise InputError(
                f"The shards {owner} and {shard.name} would both be written to {part}. Rename one."
            )


def _earlier_stamps(folder: Path, settings: object) -> dict[str, list[int]]:
    if not (folder / MANIFEST).exists():
        check_new_folder(folder)
        return {}
    with layout.reading(folder / MANIFEST, "Give -o a new folder.") as path:
        manifest = json.loads(path.read_bytes())
        if manifest["settings"] != settings:
            raise InputError(
                f"{folder} has predictions from another model, or with other flags. "
                "Give -o a new folder, or delete that one."
            )
        stamps = manifest["shards"].items()
        inside = folder.resolve()
        return {
            name: stamp
            for name, stamp in stamps
            if _part(inside, name).resolve().is_relative_to(inside)
        }


def _part(folder: Path, name: str) -> Path:
    return folder / f"{name.removesuffix('.jsonl')}.jsonl"


def _batches(
    request: PredictRequest, model: StoredModel, shard: Shard, report: Listener
) -> Iterator[Labelled]:
    return predict_file(model, str(shard.path), request, report, shard.name)


def _listed(
    request: PredictRequest, model: StoredModel, shard: Shard, report: Listener
) -> list[Labelled]:
    return list(_batches(request, model, shard, report))


def _write_part(
    request: PredictRequest, folder: Path, model: StoredModel, shard: Shard, report: Listener
) -> Path:
    part = _part(folder, shard.name)
    write_json_lines(part, _batches(request, model, shard, report), request)
    return part
