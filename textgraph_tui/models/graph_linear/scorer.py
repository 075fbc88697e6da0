"""A linear function of a document's views. Parts and their blend all have this one form."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.corpus.encoded import NO_NODE
from textgraph_tui.models.graph_linear.views import Views
from textgraph_tui.ops.matrices import scaled_rows, with_values
from textgraph_tui.ops.spmm import SpMM
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, prefixed, under

ENCODER = "encoder"
# Added to the weight of a word's voters, so that one with few says little.
_ABSTAINING = 0.02


@dataclass(frozen=True)
class Documents:
    views: Views
    nodes: Indices
    embeddings: Floats  # an encoder's; with no encoder they have no columns


@dataclass(frozen=True)
class LabelPropagation:
    """Each word passes on the mean opinion of the other documents that hold it."""

    opinions: Floats  # of the graph's documents, by classes
    sums: Floats  # of those opinions for each word, weighted by its edges
    voters: Floats  # the sum of each word's edges

    def shares(self, edges: csr_array, nodes: Indices) -> tuple[csr_array, csr_array]:
        """What multiplies `sums`, and what multiplies a document's own opinion to take it out."""
        own = scaled_rows(edges, (nodes != NO_NODE).astype(np.float32)).data
        others = np.maximum(self.voters[edges.indices] - own, 0) + _ABSTAINING
        heard = scaled_rows(with_values(edges, edges.data / others), 1 / (edges.sum(axis=1) + 1))
        return heard, with_values(heard, heard.data * own)


@dataclass(frozen=True)
class Scorer:
    bias: Floats
    tables: dict[str, Floats] = field(default_factory=dict)  # by view: its columns by classes
    polls: dict[str, LabelPropagation] = field(default_factory=dict)  # by view

    def __call__(self, documents: Documents) -> Floats:
        views, scores = documents.views, self.remainder(documents)
        for name, table in self.tables.items():
            if name != ENCODER:
                scores += SpMM(views[name], views.threads) @ table
        for name, poll in self.polls.items():
            heard, own = poll.shares(views[name], documents.nodes)
            scores += SpMM(heard, views.threads) @ poll.sums
            scores -= own.sum(axis=1)[:, None] * poll.opinions[documents.nodes]
        return scores

    def remainder(self, documents: Documents) -> Floats:
        """The part of the scores that no word accounts for."""
        scores = np.tile(self.bias, (len(documents.nodes), 1))
        if ENCODER in self.tables:
            scores += documents.embeddings @ self.tables[ENCODER]
        return scores

    def terms(self, document: Documents) -> Iterator[tuple[str, Indices, Floats]]:
        """The rest of one document's scores: a view, its columns, and what each adds."""
        for name, table in self.tables.items():
            if name != ENCODER:
                row = document.views[name]
                yield name, row.indices, row.data[:, None] * table[row.indices]
        for name, poll in self.polls.items():
            heard, own = poll.shares(document.views[name], document.nodes)
            values = heard.data[:, None] * poll.sums[heard.indices]
            yield name, heard.indices, values - own.data[:, None] * poll.opinions[document.nodes]

    @classmethod
    def blend(cls, bias: Floats, parts: Iterable[tuple[float, "Scorer"]]) -> Self:
        """Their weighted sum. No two may poll one view."""
        tables: dict[str, Floats] = {}
        polls = {}
        for weight, part in parts:
            bias = bias + weight * part.bias
            for name, table in part.tables.items():
                tables[name] = tables.get(name, 0) + weight * table
            for name, poll in part.polls.items():
                polls[name] = LabelPropagation(
                    weight * poll.opinions, weight * poll.sums, poll.voters
                )
        return cls(bias, tables, polls)

    def state_dict(self) -> Arrays:
        # Half precision halves a run. A poll's sums are too large for it, and must cancel exactly.
        tables = {name: table.astype(np.float16) for name, table in self.tables.items()}
        arrays = prefixed("tables", tables) | {"bias": self.bias}
        for name, poll in self.polls.items():
            arrays |= prefixed(f"polls.{name}", vars(poll))
        return arrays

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        tables, polls = under("tables", state), under("polls", state)
        polled = sorted({key.partition(".")[0] for key in polls})
        return cls(
            state["bias"],
            {name: tables[name].astype(np.float32) for name in sorted(tables)},
            {name: LabelPropagation(**under(name, polls)) for name in polled},
        )
