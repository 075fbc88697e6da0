"""The corpus as a run keeps it, so that the run needs no data file."""

import json
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.labels import Label, from_json, label_set
from textgraph_tui.corpus.tokens import Indices, Tokens
from textgraph_tui.corpus.vocabulary import Vocabulary
from textgraph_tui.errors import InputError
from textgraph_tui.files import replacing, write_json
from textgraph_tui.labelling import MANY_LABELS, ONE_LABEL, Labelling, Labels
from textgraph_tui.runs import layout
from textgraph_tui.runs.arrays import load_arrays, save_arrays
from textgraph_tui.scores import membership
from textgraph_tui.settings import Preset

NO_LABEL = -1
NO_NODE = -1


@dataclass(frozen=True)
class EncodedCorpus:
    """Each array has a value for each document, in input order."""

    ids: list[str]
    vocabulary: Vocabulary
    tokens: Tokens
    unknown: NDArray[np.int64]  # tokens that the vocabulary lacks
    label_names: list[str]  # the model's classes, then labels that no training document has
    classes: int
    labels: NDArray[np.int64]  # places in `answers`
    splits: NDArray[np.int8]
    nodes: NDArray[np.int64]  # the document's place in the graph
    texts: Callable[[Indices], list[str]]  # of these documents, as they were written
    label_sets: Sequence[tuple[str, ...]] = ()  # all that a multi-label corpus has

    @property
    def labelling(self) -> Labelling:
        return MANY_LABELS if self.label_sets else ONE_LABEL

    @property
    def answers(self) -> Sequence[Label]:
        return self.label_sets or self.label_names

    def as_label(self, names: Iterable[str]) -> Label:
        """These names, as a document of this corpus would have them."""
        distinct = label_set(names)
        if self.label_sets:
            return distinct
        if len(distinct) != 1:
            raise InputError(
                "A document of this run has one label. Give --label once, with a name."
            )
        return distinct[0]

    def holds(self, positions: Indices) -> csr_array:
        """These labelled documents by `label_names`."""
        return membership(self.answers, self.label_names)[self.labels[positions]]

    def labels_to_learn(self, positions: Indices) -> Labels:
        if not self.label_sets:
            return self.labels[positions]
        return np.asarray(self.holds(positions)[:, : self.classes].toarray(), bool)

    def members(self, split: Split) -> Indices:
        return np.flatnonzero(self.splits == split)

    @property
    def in_graph(self) -> Indices:
        return np.flatnonzero(self.nodes != NO_NODE)

    def save(self, folder: Path, documents: Sequence[Document]) -> None:
        line_offsets = [0]
        with replacing(folder / layout.DOCUMENTS) as file:
            for document, split in zip(documents, self.splits.tolist(), strict=True):
                # An unlabelled document keeps the split that it was given, for exports.
                kept = document.split if split == Split.UNLABELLED else Split(split)
                line = document._replace(split=kept).json_line()
                line_offsets.append(line_offsets[-1] + file.write(line))
        names = {
            "ids": self.ids,
            "words": self.vocabulary.words,
            "labels": self.label_names,
            "classes": self.classes,
            "label_sets": self.label_sets,
        }
        write_json(folder / layout.NAMES, names, indent=None)
        arrays = {name: getattr(self, name) for name in ("unknown", "labels", "splits", "nodes")}
        arrays |= {"tokens": self.tokens.ids, "token_offsets": self.tokens.offsets}
        arrays["names_checksum"] = np.array([_checksum_of_names(folder)])
        save_arrays(folder / layout.CORPUS, arrays | {"line_offsets": np.array(line_offsets)})

    @classmethod
    def load(cls, folder: Path, preset: Preset) -> Self:
        with layout.reading(folder / layout.NAMES) as path:
            names = json.loads(path.read_bytes())
            ids, words, labels, classes = (
                names[key] for key in ("ids", "words", "labels", "classes")
            )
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
            return cls(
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
