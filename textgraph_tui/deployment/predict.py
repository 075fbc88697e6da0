"""Labelling a file, a pipe or a folder of shards, and writing the predictions."""

import io
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, cast

from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.config.settings import STANDARD_INPUT, ClusterSettings, ReadSettings
from textgraph_tui.corpus.cells import json_object
from textgraph_tui.corpus.documents import Document, column_names, renamed_beside
from textgraph_tui.corpus.new_documents import read_new_documents
from textgraph_tui.deployment.shards import Shard, map_shards
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, silent
from textgraph_tui.runs import layout
from textgraph_tui.runs.classifier import StoredModel
from textgraph_tui.training.fitted import BATCH_SIZE
from textgraph_tui.training.predictions import Prediction
from textgraph_tui.utils.batching import LineStream, batched
from textgraph_tui.utils.csv_files import write_csv
from textgraph_tui.utils.display import listing, one_line, printable_json
from textgraph_tui.utils.files import atomic_write, check_new_folder, write_bytes, write_json

Labelled = list[tuple[Document, Prediction]]

MANIFEST, SUCCESS = "_manifest.json", "_SUCCESS"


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
    id_prefix: str = "",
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
        id_prefix=id_prefix,
    )
    if request.links:
        yield predict_linked(model, documents, request.links, request, report)
        return
    for chunk in batched(documents, BATCH_SIZE, stdin.is_drained if stdin else None):
        predictions = model.predict(
            chunk, abstention=request.abstention, top=request.top, novelty=request.novelty
        )
        yield list(zip(chunk, predictions, strict=True))


def predict_linked(
    model: StoredModel,
    documents: Iterable[Document],
    links: str,
    request: PredictRequest,
    report: Listener = silent,
) -> Labelled:
    """Label documents whose links to the run's documents are in the file `links`, all at once."""
    documents = list(documents)
    predictions = model.predict(
        documents,
        abstention=request.abstention,
        top=request.top,
        novelty=request.novelty,
        links=model.read_links(links, [each.id for each in documents], report),
    )
    return list(zip(documents, predictions, strict=True))


def json_lines(batches: Iterable[Labelled], request: PredictRequest) -> Iterator[str]:
    """Each batch as JSON Lines."""
    for batch in batches:
        yield "".join(f"{_json_line(*each, request)}\n" for each in batch)


def text_lines(batches: Iterable[Labelled], request: PredictRequest) -> Iterator[str]:
    """Each batch as tab-separated lines that are safe to show.

    JSON rows may differ in their columns, so each column keeps the place where it first appeared.
    """
    kept: dict[str, None] = {}
    for batch in batches:
        if request.keep_columns:
            kept |= dict.fromkeys(column_names(each for each, _ in batch))
        yield "".join(f"{_text_line(*each, request, kept)}\n" for each in batch)


def write_json_lines(path: Path, batches: Iterable[Labelled], request: PredictRequest) -> None:
    """Write what `predict --json` prints, atomically."""
    with atomic_write(path) as file:
        file.writelines(lines.encode() for lines in json_lines(batches, request))


def write_table(path: Path, batches: Iterable[Labelled], request: PredictRequest) -> None:
    """Write a CSV file with the texts, atomically. The first batch says which columns there are."""
    batches = iter(batches)
    first = next(batches, [])
    own = (
        "id",
        "label",
        "probability",
        "text",
        *(_extra_cells(first[0][1], request) if first else ()),
    )
    kept = tuple(column_names(each for each, _ in first)) if request.keep_columns else ()

    def rows() -> Iterator[list[object]]:
        for document, prediction in chain(first, chain.from_iterable(batches)):
            if request.keep_columns and (late := document.columns.keys() - kept):
                raise InputError(
                    f"Document {document.id} has columns that the first documents lack: "
                    f"{listing(sorted(late))}. To keep them, write a .jsonl file."
                )
            cells = [prediction.id, prediction.label, prediction.probability, document.plain_text]
            cells += _extra_cells(prediction, request).values()
            rounded = [round(cell, 6) if isinstance(cell, float) else cell for cell in cells]
            yield [*rounded, *map(document.columns.get, kept)]

    write_csv(path, [*own, *renamed_beside(own, kept)], rows())


def _json_line(document: Document, prediction: Prediction, request: PredictRequest) -> str:
    row = prediction.to_dict()
    if not (request.keep_columns and (columns := document.columns)):
        return json.dumps(row)
    kept = dict(zip(renamed_beside(tuple(row), tuple(columns)), columns.values(), strict=True))
    return f"{json.dumps(row)[:-1]}, {printable_json(json_object(kept))[1:]}"


def _text_line(
    document: Document, prediction: Prediction, request: PredictRequest, kept: Iterable[str]
) -> str:
    cells = [prediction.id, prediction.label, prediction.probability]
    cells += _extra_cells(prediction, request).values()
    cells += map(document.columns.get, kept)
    return "\t".join(
        f"{cell:.4f}" if isinstance(cell, float) else one_line(cell or "", len(cell or ""))
        for cell in cells
    )


def _extra_cells(prediction: Prediction, request: PredictRequest) -> dict[str, str | float | None]:
    """The columns that the request adds to the id, the label and the probability."""
    cells: dict[str, str | float | None] = {}
    if request.abstention.abstains:
        cells["predicted"] = prediction.predicted
    if request.novelty:
        cells["novelty"] = prediction.novelty
    for rank, each in enumerate(prediction.top, start=1):
        cells |= {f"label_{rank}": each.label, f"probability_{rank}": each.probability}
    return cells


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
    return predict_file(model, str(shard.path), request, report, shard.id_prefix)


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
