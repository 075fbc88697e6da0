"""Telling which of some documents a model was trained on.

A run has its documents. A model file has only digests of its training file as a whole, by which no
single text can be confirmed.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from textgraph_tui.config.settings import Markup
from textgraph_tui.corpus.copies import copy_key, find_copies
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.markup.visible import visible_documents
from textgraph_tui.runs.run import Run
from textgraph_tui.utils.batching import batched

# The digest of fewer texts would come close to confirming one.
_LEAST_DIGESTED = 10
_READ_AT_ONCE = 10_000


@dataclass(frozen=True)
class TrainingTexts:
    """The texts whose labels a model has learnt, and their copies. `in` tests a document.

    The keys are of the texts without their `markup`, so another template makes no new text.
    """

    keys: frozenset[bytes] = frozenset()
    markup: Markup | None = None

    @classmethod
    def of_run(cls, run: Run) -> Self:
        """The texts that a run trained or validated on, and their near-copies."""
        corpus = run.corpus
        if not corpus.ids:
            return cls()
        is_known = (run.learnt_corpus.splits < Split.TEST) | (corpus.scoring.splits < Split.TEST)
        if corpus.copies is not None:
            is_known = np.isin(corpus.copies, corpus.copies[is_known])
        chunks = batched(np.flatnonzero(is_known).tolist(), _READ_AT_ONCE)
        markup = run.record.request.markup
        visible = (visible_documents(run.documents.select(chunk), markup) for chunk in chunks)
        return cls(frozenset(_key(each) for chunk in visible for each in chunk), markup)

    def __bool__(self) -> bool:
        return bool(self.keys)

    def __contains__(self, document: Document) -> bool:
        return bool(self.keys) and _key(*visible_documents([document], self.markup)) in self.keys


@dataclass(frozen=True)
class Digest:
    """The SHA-256 of so many distinct texts, whatever their order, case and punctuation."""

    texts: int
    sha256: str

    @classmethod
    def of(cls, keys: Sequence[bytes]) -> Self:
        return cls(len(keys), hashlib.sha256(b"".join(sorted(keys))).hexdigest())


@dataclass(frozen=True)
class TrainingFile:
    """What a model file recognises its training data by.

    Attributes:
        documents: How many the data had.
        digests: Of the labelled ones, less a test split that the user gave. With such a split,
            also of the training and the validation rows, which may have been files of their own.
    """

    documents: int
    digests: list[Digest]

    @classmethod
    def of(cls, run: Run) -> Self:
        documents = run.documents.all() if run.corpus.ids else []
        documents = visible_documents(documents, run.record.request.markup)
        if run.corpus.scoring.is_drawn:  # the data's rows do not say which were drawn
            parts = _parts(documents)[:1]
        else:
            parts = _parts([each for each in documents if each.split is not Split.TEST])
        digests = dict.fromkeys(Digest.of(_distinct_keys(each)) for each in parts)
        return cls(len(documents), [each for each in digests if each.texts >= _LEAST_DIGESTED])

    def find_in(self, documents: list[Document], markup: Markup | None) -> TrainingTexts:
        """The training texts, if these documents have them all. More rows may follow them."""
        documents, found = visible_documents(documents, markup), TrainingTexts()
        for part in _parts(documents):
            keys = _distinct_keys(part)
            for digest in self.digests:
                if Digest.of(keys[: digest.texts]) == digest:
                    blank = (_key(each) for each in part if not each.plain_text.strip())
                    found = TrainingTexts(found.keys.union(keys[: digest.texts], blank))
        is_known = np.array([each in found for each in documents], bool)
        if is_known.all() or not found:
            return TrainingTexts(found.keys, markup)
        copies = find_copies([each.plain_text for each in documents]).distinctive
        positions = np.flatnonzero(np.isin(copies, copies[is_known]))
        return TrainingTexts(frozenset(_key(documents[at]) for at in positions.tolist()), markup)


def _parts(documents: Sequence[Document]) -> list[list[Document]]:
    """The labelled documents, and each different selection of them that may have trained."""
    labelled = [each for each in documents if each.label is not None]
    parts = [labelled]
    for splits in {None, Split.TRAIN, Split.VALIDATION}, {None, Split.TRAIN}, {Split.VALIDATION}:
        if (part := [each for each in labelled if each.split in splits]) and part != parts[-1]:
            parts.append(part)
    return parts


def _distinct_keys(documents: Iterable[Document]) -> list[bytes]:
    return list(dict.fromkeys(_key(each) for each in documents if each.plain_text.strip()))


def _key(document: Document) -> bytes:
    # A blank text is a copy of nothing, so only its id can show that it is the same row.
    content = copy_key(document.plain_text) or b"#" + document.id.encode(errors="surrogatepass")
    return hashlib.blake2b(content, digest_size=16).digest()
