"""Telling which of some documents a model was trained on.

A run has its documents. A model file has only digests of its training file as a whole, and short
ones of large random lots of it, by which no single text can be confirmed.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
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
# A lot's digest is too short to recover a text from, so one that matches may be chance.
_LOT_SIZE, _MOST_LOTS, _LOT_DIGITS, _LEAST_MATCHING = 32, 64, 4, 2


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
    """The SHA-256 of so many distinct texts, whatever their order, case and punctuation.

    Attributes:
        lots: Short digests of disjoint samples. Most outlast the edit or loss of a few texts.
    """

    texts: int
    sha256: str
    lots: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, keys: Sequence[bytes]) -> Self:
        lots = _lots(keys, len(keys) // _LOT_SIZE)
        return cls(len(keys), _sha256(keys), [_sha256(each)[:_LOT_DIGITS] for each in lots])

    def find_in(self, keys: Sequence[bytes]) -> Sequence[bytes]:
        """Those of a file's keys that may be these texts. If rows were deleted, a few are new."""
        first = keys[: self.texts]
        if _sha256(first) == self.sha256:
            return first
        # Rows that were inserted push others past the first so many.
        for candidates in keys, first:
            lots = zip(_lots(candidates, self.texts // _LOT_SIZE), self.lots, strict=False)
            matching = [lot for lot, digest in lots if _sha256(lot)[:_LOT_DIGITS] == digest]
            if len(matching) >= _LEAST_MATCHING:
                known = {key for lot in matching for key in lot}
                last = max((at for at, key in enumerate(keys) if key in known), default=0)
                return keys[: max(self.texts, last + 1)]
        return []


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
        distinct = {each.sha256: each for each in map(Digest.of, map(_distinct_keys, parts))}
        digests = [each for each in distinct.values() if each.texts >= _LEAST_DIGESTED]
        return cls(len(documents), digests)

    def find_in(self, documents: list[Document], markup: Markup | None) -> TrainingTexts:
        """The training texts, if these documents have nearly all. More rows may follow them."""
        documents, found = visible_documents(documents, markup), TrainingTexts()
        for part in _parts(documents):
            keys = _distinct_keys(part)
            for digest in self.digests:
                if known := digest.find_in(keys):
                    blank = (_key(each) for each in part if not each.plain_text.strip())
                    found = TrainingTexts(found.keys.union(known, blank))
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


def _sha256(keys: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(sorted(keys))).hexdigest()


def _lots(keys: Iterable[bytes], count: int) -> list[list[bytes]]:
    """Deal the keys by their values into `count` lots, and give the first few."""
    lots: list[list[bytes]] = [[] for _ in range(min(count, _MOST_LOTS))]
    for key in keys if count else ():
        if (number := int.from_bytes(key) % count) < len(lots):
            lots[number].append(key)
    return lots


def _distinct_keys(documents: Iterable[Document]) -> list[bytes]:
    return list(dict.fromkeys(_key(each) for each in documents if each.plain_text.strip()))


def _key(document: Document) -> bytes:
    # A blank text is a copy of nothing, so only its id can show that it is the same row.
    content = copy_key(document.plain_text) or b"#" + document.id.encode(errors="surrogatepass")
    return hashlib.blake2b(content, digest_size=16).digest()
