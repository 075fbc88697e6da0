"""Predictions as JSON objects and as rows of a table."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from textgraph_tui.corpus.cells import json_object
from textgraph_tui.corpus.documents import Document, column_names, renamed_beside
from textgraph_tui.deployment.new_data import Labelled, PredictRequest
from textgraph_tui.errors import InputError
from textgraph_tui.training.predictions import Prediction
from textgraph_tui.utils.csv_files import write_csv
from textgraph_tui.utils.display import listing, one_line, printable_json
from textgraph_tui.utils.files import atomic_write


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
    if request.abstention.changed():
        cells["predicted"] = prediction.predicted
    if request.novelty:
        cells["novelty"] = prediction.novelty
    for rank, each in enumerate(prediction.top, start=1):
        cells |= {f"label_{rank}": each.label, f"probability_{rank}": each.probability}
    return cells
