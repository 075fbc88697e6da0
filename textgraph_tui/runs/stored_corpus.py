"""The corpus as a run keeps it, so that the run needs no data file."""

import json
import zlib
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from textgraph_tui.classification.labels import from_json
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.cells import JSON_DECODER, JsonLiteral, cell_text, json_object
from textgraph_tui.corpus.documents import Document, Split, find_column, plain_json_line
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.scoring_plan import ScoringPlan
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.corpus.text_pipeline import TextPipeline
from textgraph_tui.ops.matrices import matrix_arrays, matrix_from
from textgraph_tui.runs import layout, migrations
from textgraph_tui.runs.arrays import load_arrays, save_arrays
from textgraph_tui.utils.arrays import Arrays, Indices, prefixed, under
from textgraph_tui.utils.batching import batched
from textgraph_tui.utils.files import atomic_write, write_json

# A thread that lets go of the GIL for many short reads starves the others, such as the app's.
_BUFFER_BYTES = 1 << 20

_EXTRACTED_AT_ONCE = 1000


def save_corpus(corpus: EncodedCorpus, folder: Path, documents: Sequence[Document]) -> None:
    """Write the documents, their names and their token arrays into a run's folder."""
    line_offsets, line_checksums = array("q", [0]), array("I")
    # An unlabelled document keeps the split that it was given, for exports.
    assigned = {each: each for each in Split if each is not Split.UNLABELLED}
    with atomic_write(folder / layout.DOCUMENTS) as file:
        for document, split in zip(documents, corpus.splits.tolist(), strict=True):
            line = _to_line(document, assigned.get(split, document.split))
            line_offsets.append(line_offsets[-1] + file.write(line))
            line_checksums.append(zlib.crc32(line))
    names = {
        "ids": corpus.ids,
        "words": corpus.vocabulary.words,
        "labels": corpus.label_names,
        "classes": corpus.classes,
        "label_sets": corpus.label_sets,
        "descriptions": dict(corpus.descriptions),
    }
    write_json(folder / layout.NAMES, names, indent=None)
    arrays = {name: getattr(corpus, name) for name in ("unknown", "labels", "splits", "nodes")}
    arrays |= {"tokens": corpus.tokens.ids, "token_offsets": corpus.tokens.offsets}
    optional = {"copies": corpus.copies, "groups": corpus.groups, "weights": corpus.weights}
    if corpus.vocabulary.withheld is not None:
        arrays["withheld"] = corpus.vocabulary.withheld
    arrays |= {name: each for name, each in optional.items() if each is not None}
    if corpus.links is not None:
        arrays |= prefixed("links", matrix_arrays(corpus.links))
    if corpus.plan:
        arrays |= prefixed("plan", corpus.plan.state_dict())
    arrays["names_checksum"] = np.array([_checksum_of_names(folder)])
    arrays["line_offsets"] = np.array(line_offsets)
    arrays["line_checksums"] = np.array(line_checksums, np.uint32)
    save_arrays(folder / layout.CORPUS, arrays)


def open_corpus(folder: Path, request: TrainRequest) -> tuple[EncodedCorpus, "DocumentStore"]:
    """Read what `save_corpus` wrote. The texts stay in the store until they are asked for."""
    with layout.reading(folder / layout.NAMES) as path:
        names = migrations.names(json.loads(path.read_bytes()))
        ids, words, labels, classes = (names[key] for key in ("ids", "words", "labels", "classes"))
    with layout.reading(folder / layout.CORPUS) as path:
        arrays = load_arrays(path, migration=partial(migrations.corpus, folder))
        checksum, documents = arrays["names_checksum"], len(arrays["splits"])
    with layout.reading(folder / layout.NAMES):
        if checksum != _checksum_of_names(folder):
            raise ValueError("its checksum does not match")
        if len(ids) != documents:
            raise ValueError("it has the wrong number of ids")
    with layout.reading(path):
        store, pipeline = DocumentStore(folder, arrays), TextPipeline.of(request)
        corpus = EncodedCorpus(
            ids,
            Vocabulary(words, request.graph.recipe, arrays.get("withheld")),
            Tokens(arrays["tokens"], arrays["token_offsets"], len(words)),
            arrays["unknown"],
            labels,
            classes,
            arrays["labels"],
            arrays["splits"],
            arrays["nodes"],
            _text_reader(pipeline, store),
            list(map(tuple, names["label_sets"])),
            copies=arrays.get("copies"),
            groups=arrays.get("groups"),
            weights=arrays.get("weights"),
            descriptions=names["descriptions"],
            links=matrix_from(links) if (links := under("links", arrays)) else None,
            plan=ScoringPlan.restore(plan) if (plan := under("plan", arrays)) else None,
        )
    return corpus, store


def _text_reader(pipeline: TextPipeline, store: "DocumentStore") -> Callable[[Indices], list[str]]:
    """Reads texts as the model does. Those of markup are kept, being slow to extract."""
    if not pipeline.markup:
        return lambda positions: pipeline(store.texts(positions))
    extracted: dict[int, str] = {}

    def texts(positions: Indices) -> list[str]:
        missing = [at for at in positions.tolist() if at not in extracted]
        for chunk in batched(missing, _EXTRACTED_AT_ONCE):
            extracted.update(zip(chunk, pipeline(store.texts(np.array(chunk))), strict=True))
        return [extracted[at] for at in positions.tolist()]

    return texts


class DocumentStore:
    """Random access to a run's documents.jsonl. Each line is verified against its checksum."""

    def __init__(self, folder: Path, arrays: Arrays) -> None:
        self._path, self._offsets = folder / layout.DOCUMENTS, arrays["line_offsets"]
        self._checksums = arrays["line_checksums"]

    def __getitem__(self, position: int) -> Document:
        if position >= len(self._offsets) - 1:
            raise IndexError(position)
        return self.select([position])[0]

    def select(self, positions: Iterable[int]) -> list[Document]:
        """Read the documents at these positions."""
        documents = []
        with layout.reading(self._path), self._path.open("rb") as file:
            for position in positions:
                file.seek(self._offsets[position])
                documents.append(self._parse(position, file.readline()))
        return documents

    def texts(self, positions: Indices) -> list[str]:
        """Read the texts at these positions."""
        return [document.text for document in self.select(positions.tolist())]

    def all(self) -> list[Document]:
        """Read every document, in input order."""
        return list(self._read())

    @cached_property
    def columns(self) -> dict[str, list[str]]:
        """Each other column's cells, one for each document. A missing cell is empty."""
        table: dict[str, list[str]] = {}
        with layout.reading(self._path), self._path.open("rb", _BUFFER_BYTES) as file:
            if not any(b'"columns"' in line for line in file):  # far quicker than parsing it
                return table
        for position, document in enumerate(self._read()):
            for name, cell in document.columns.items():
                if name not in table:
                    table[name] = [JsonLiteral()] * (len(self._offsets) - 1)
                table[name][position] = cell
        return table

    def column(self, name: str) -> list[str]:
        """One of `columns`. Raises InputError, with the choices, if there is no such column."""
        return self.columns[find_column(name, self.columns, "The run")]

    def _read(self) -> Iterator[Document]:
        with layout.reading(self._path), self._path.open("rb", _BUFFER_BYTES) as file:
            count = 0
            for count, line in enumerate(file, start=1):
                yield self._parse(count - 1, line)
            if count != len(self._offsets) - 1:
                raise ValueError("it has the wrong number of lines")

    def _parse(self, position: int, line: bytes) -> Document:
        if zlib.crc32(line) != self._checksums[position]:
            raise ValueError(f"the checksum of line {position + 1:,} does not match")
        row = JSON_DECODER.decode(line.decode())
        split = Split[row["split"].upper()] if row["split"] else None
        document = Document(row["id"], row["text"], from_json(row["label"]), split)
        if "columns" not in row:
            return document
        return document.with_columns({k: cell_text(v) for k, v in row["columns"].items()})


def _to_line(document: Document, split: Split | None) -> bytes:
    fields = document.id, document.text, document.label, split
    if not (columns := document.columns):
        return plain_json_line(*fields)
    row = Document(*fields).row() | {"columns": JsonLiteral(json_object(columns))}
    return json_object(row).encode() + b"\n"


def _checksum_of_names(folder: Path) -> int:
    return zlib.crc32((folder / layout.NAMES).read_bytes())
