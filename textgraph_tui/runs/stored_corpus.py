"""The corpus as a run keeps it, so that the run needs no data file."""

import json
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from textgraph_tui.config.settings import Preset
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.labels.names import from_json
from textgraph_tui.runs import layout
from textgraph_tui.runs.arrays import load_arrays, save_arrays
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.files import atomic_write, write_json


def save_corpus(corpus: EncodedCorpus, folder: Path, documents: Sequence[Document]) -> None:
    line_offsets = [0]
    with atomic_write(folder / layout.DOCUMENTS) as file:
        for document, split in zip(documents, corpus.splits.tolist(), strict=True):
            # An unlabelled document keeps the split that it was given, for exports.
            kept = document.split if split == Split.UNLABELLED else Split(split)
            line = document._replace(split=kept).json_line()
            line_offsets.append(line_offsets[-1] + file.write(line))
    names = {
        "ids": corpus.ids,
        "words": corpus.vocabulary.words,
        "labels": corpus.label_names,
        "classes": corpus.classes,
        "label_sets": corpus.label_sets,
    }
    write_json(folder / layout.NAMES, names, indent=None)
    arrays = {name: getattr(corpus, name) for name in ("unknown", "labels", "splits", "nodes")}
    arrays |= {"tokens": corpus.tokens.ids, "token_offsets": corpus.tokens.offsets}
    arrays["names_checksum"] = np.array([_checksum_of_names(folder)])
    save_arrays(folder / layout.CORPUS, arrays | {"line_offsets": np.array(line_offsets)})


def load_corpus(folder: Path, preset: Preset) -> EncodedCorpus:
    with layout.reading(folder / layout.NAMES) as path:
        names = json.loads(path.read_bytes())
        ids, words, labels, classes = (names[key] for key in ("ids", "words", "labels", "classes"))
    with layout.reading(folder / layout.CORPUS) as path:
        arrays = load_arrays(path)
        checksum = arrays.get("names_checksum")
        documents = len(arrays["splits"])
    with layout.reading(folder / layout.NAMES):
        if checksum is not None and checksum != _checksum_of_names(folder):
            raise ValueError("its checksum does not match")
        if len(ids) != documents:
            raise ValueError("it has the wrong number of ids")
    with layout.reading(path):
        return EncodedCorpus(
            ids,
            Vocabulary(words, preset),
            Tokens(arrays["tokens"], arrays["token_offsets"], len(words)),
            arrays["unknown"],
            labels,
            classes,
            arrays["labels"],
            arrays["splits"],
            arrays["nodes"],
            DocumentStore(folder, arrays["line_offsets"]).texts,
            list(map(tuple, names.get("label_sets", ()))),
        )


class DocumentStore:
    """The original documents, read one at a time."""

    def __init__(self, folder: Path, line_offsets: Indices | None = None) -> None:
        self._path = folder / layout.DOCUMENTS
        with layout.reading(folder / layout.CORPUS) as path:
            self._offsets = (
                load_arrays(path)["line_offsets"] if line_offsets is None else line_offsets
            )

    def __getitem__(self, position: int) -> Document:
        return self._some([position])[0]

    def texts(self, positions: Indices) -> list[str]:
        return [document.text for document in self._some(positions.tolist())]

    def all(self) -> list[Document]:
        with layout.reading(self._path), self._path.open(encoding="utf-8", newline="\n") as file:
            documents = [_document(json.loads(line)) for line in file]
            if len(documents) != len(self._offsets) - 1:
                raise ValueError("it has the wrong number of lines")
            return documents

    def _some(self, positions: list[int]) -> list[Document]:
        documents = []
        with layout.reading(self._path), self._path.open("rb") as file:
            for position in positions:
                file.seek(self._offsets[position])
                documents.append(_document(json.loads(file.readline())))
        return documents


def _checksum_of_names(folder: Path) -> int:
    return zlib.crc32((folder / layout.NAMES).read_bytes())


def _document(row: dict[str, str]) -> Document:
    split = Split[row["split"].upper()] if row["split"] else None
    return Document(row["id"], row["text"], from_json(row["label"]), split)
