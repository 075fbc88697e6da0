"""A run's word and document embeddings. A model that has none gives its class logits."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.errors import InputError
from textgraph_tui.graphs.builder import term_shares
from textgraph_tui.models.base import Model
from textgraph_tui.training.fitted import BATCH_SIZE
from textgraph_tui.utils.arrays import Floats, Indices
from textgraph_tui.utils.csv_files import write_csv
from textgraph_tui.utils.display import quoted
from textgraph_tui.utils.files import atomic_write

SUFFIXES = (".npz", ".csv", ".vec", ".txt")


def word_logits(model: Model[Any], words: list[str], limit: int | None = None) -> Floats:
    """Words by classes: the logits of the vocabulary's first words, each as a text by itself."""

    def alone(ids: Indices) -> Floats:
        tokens = Tokens(ids.astype(np.int32), np.arange(len(ids) + 1), len(words))
        return model.logits(Batch.new(tokens, [words[each] for each in ids]))

    return np.vstack([alone(ids) for ids in _batches(len(words[:limit]))])


def write_word_vectors(opened: OpenRun, path: Path) -> str:
    model, words = opened.classifier.model, opened.corpus.vocabulary.words
    vectors, kind = model.word_vectors(), "the model's own"
    if vectors is None:
        vectors = word_logits(model, words)
        kind = "each word's scores for the classes, as a text by itself"
    return _write(path, "word", words[: len(vectors)], vectors, kind)


def write_document_vectors(opened: OpenRun, path: Path) -> str:
    """Write a vector for each document. Returns a description of what was written."""
    ids = opened.corpus.ids
    vectors, kind = document_vectors(opened, opened.classifier.model, np.arange(len(ids)))
    return _write(path, "id", ids, vectors, kind)


def document_vectors(opened: OpenRun, model: Model[Any], positions: Indices) -> tuple[Floats, str]:
    """These documents' vectors, and a description of what they are."""
    opened.run.check_has_documents()
    of_words = model.word_vectors()

    def embed(batch: Batch) -> tuple[Floats, str]:
        if (own := model.document_vectors(batch)) is not None:
            return own, "the model's own"
        if of_words is not None:
            return term_shares(batch.tokens) @ of_words, "the mean of each one's words"
        return model.logits(batch), "each one's scores for the classes"

    blocks = [embed(Batch.of(opened.corpus, positions[at])) for at in _batches(len(positions))]
    return np.vstack([each for each, _ in blocks]), blocks[0][1]


def _batches(count: int) -> list[Indices]:
    return np.split(np.arange(count), range(BATCH_SIZE, count, BATCH_SIZE))


def _write(path: Path, key: str, names: Sequence[str], vectors: Floats, kind: str) -> str:
    vectors, suffix = vectors.astype(np.float32, copy=False), path.suffix.lower()
    if suffix == ".csv":
        rows = ([name, *vector] for name, vector in zip(names, vectors, strict=True))
        write_csv(path, [key, *(f"v{at}" for at in range(vectors.shape[1]))], rows)
    elif suffix == ".npz":
        with atomic_write(path) as file:
            arrays = {f"{key}s": np.array(names, dtype=str), "vectors": vectors}
            np.savez(file, allow_pickle=False, **arrays)
    else:
        _write_word2vec(path, names, vectors)
    return f"{len(vectors):,} vectors of width {vectors.shape[1]} ({kind})"


def _write_word2vec(path: Path, names: Sequence[str], vectors: Floats) -> None:
    for name in names:
        if name.split() != [name]:
            raise InputError(
                f"word2vec's format cannot hold {quoted(name)}, which has a space in it. "
                "Write a .npz or .csv file."
            )
    line = "%s" + " %.9g" * vectors.shape[1] + "\n"
    with atomic_write(path) as file:
        file.write(b"%d %d\n" % vectors.shape)
        for name, vector in zip(names, vectors, strict=True):
            file.write((line % (name, *vector.tolist())).encode())
