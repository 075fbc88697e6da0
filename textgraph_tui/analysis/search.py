"""Searching, filtering and sorting a run's documents."""

import unicodedata
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.analysis.query import Query
from textgraph_tui.analysis.scored_run import ScoredRun
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.utils.arrays import Indices


class DocumentSearch:
    """Answers queries about one run, keeping its case-folded texts between them."""

    def __init__(self, scored: ScoredRun) -> None:
        self._scored = scored

    def find(self, query: Query) -> Indices:
        """The positions of the matching documents, in the query's order."""
        found: Indices = np.flatnonzero(self._filter(query))
        if query.search and query.search.strip():
            found = self._search(found, query.search.strip())
        keys = self._sort_keys(query.sort)[found]
        return found[np.argsort(-keys if query.descending else keys, kind="stable")]

    def errors_between(self, split: str, first: str, second: str) -> list[int]:
        """Find `first` predicted as `second`, then the reverse, each the most confident first."""
        queries = (
            Query(split=split, label=label, predicted=predicted, sort="confidence", descending=True)
            for label, predicted in ((first, second), (second, first))
        )
        return [position for query in queries for position in self.find(query).tolist()]

    @property
    def is_indexed(self) -> bool:
        """Whether a search will be quick. The first reads every text."""
        return "searchable" in vars(self)

    @cached_property
    def searchable(self) -> list[str]:
        return [_fold(text) for text in self._scored.texts]

    def _filter(self, query: Query) -> NDArray[np.bool_]:
        scored = self._scored
        kept: NDArray[np.bool_] = (
            (scored.confidence >= query.min_confidence)
            & (scored.confidence <= query.max_confidence)
            & (scored.lengths >= query.min_length)
            & (scored.corpus.unknown >= query.min_unknown)
        )
        if query.max_length is not None:
            kept &= scored.lengths <= query.max_length
        if query.split:
            kept &= scored.members(query.split)
            if query.split in scored.scored_splits and (query.outcome or query.predicted):
                # As in the confusion matrix, without a leaked or a chosen document.
                kept &= np.isin(np.arange(len(kept)), scored.labelled(query.split))
        is_right = scored.labels == scored.predicted
        if query.label is not None:
            kept &= scored.having(query.label, scored.labels)
            is_right = scored.having(query.label, scored.predicted)
        if query.predicted is not None:
            kept &= scored.having(query.predicted, scored.predicted)
            if query.label not in (None, query.predicted):  # a cell of the confusion matrix
                kept &= ~is_right & ~scored.having(query.predicted, scored.labels)
        if query.outcome:
            kept &= (scored.labels != NO_LABEL) & (is_right == (query.outcome == "right"))
        return kept

    def _search(self, candidates: Indices, search: str) -> Indices:
        texts, found = self.searchable, candidates.tolist()
        for term in _fold(search).split():
            found = [at for at in found if term in texts[at]]
        matches = np.zeros(len(texts), bool)
        matches[found] = True
        if (named := self._scored.run.positions.get(search)) is not None:
            matches[named] = True
        return candidates[matches[candidates]]

    def _sort_keys(self, order: str) -> NDArray[Any]:
        scored = self._scored
        if order == "id":
            return self._id_ranks
        if order in ("label", "predicted"):
            ranks = np.argsort(sorted(range(len(scored.answers)), key=scored.answers.__getitem__))
            answers = scored.labels if order == "label" else scored.predicted
            return np.where(answers == NO_LABEL, NO_LABEL, ranks[answers])
        keys: dict[str, NDArray[Any]] = {
            "input": np.arange(len(scored.labels)),
            "confidence": scored.confidence,
            "length": scored.lengths,
            "unknown": scored.corpus.unknown,
        }
        return keys[order]

    @cached_property
    def _id_ranks(self) -> Indices:
        # Shorter first puts 9 before 10.
        ids = self._scored.corpus.ids
        return np.argsort(sorted(range(len(ids)), key=lambda at: (len(ids[at]), ids[at])))


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
