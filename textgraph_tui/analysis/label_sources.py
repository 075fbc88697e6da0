"""The labelled documents behind a prediction: over the graph, or by an encoder's kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from textgraph_tui.classification.labels import shown
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import NO_NODE, EncodedCorpus
from textgraph_tui.graphs.knn_graph import edges_to_nearest
from textgraph_tui.models.base import Model
from textgraph_tui.models.capabilities import HasKernel, PropagatesLabels, frozen_embeddings
from textgraph_tui.ops.dense import unit_length
from textgraph_tui.ops.kernel_ridge import KernelRidge
from textgraph_tui.runs.classifier import StoredModel
from textgraph_tui.runs.run import Run
from textgraph_tui.semisupervised.provenance import trace_labels
from textgraph_tui.utils.arrays import Floats

_SOURCES = 5


@dataclass(frozen=True)
class PathDocument:
    """An unlabelled document that a label passed through."""

    id: str
    text: str


@dataclass(frozen=True)
class LabelSource:
    """A labelled document whose label reaches the explained text over the graph.

    Attributes:
        share: Of the random walks from the text that meet a label, those that meet this one first.
            For a kernel, the walks take one step, to the nearest labelled texts by the encoder.
        path: The documents on the likeliest such walk, the text's own neighbour first. It is empty
            if this document is that neighbour.
    """

    id: str
    text: str
    label: str
    share: float
    path: list[PathDocument]


def label_sources(classifier: StoredModel, document: int | str) -> list[LabelSource]:
    """Trace the label of the document at a position, or of a new text, to its main sources.

    Only propagation and kernels have any. A new text joins the graph at its nearest documents.
    """
    run = classifier.require_run("Tracing labels")
    if isinstance(document, str):
        position, model, corpus = None, classifier.model, run.learnt_corpus
        batch = classifier.encode([document])
    else:
        position, model = document, classifier.model_of(document)
        corpus = classifier.corpus_of(document)
        batch = Batch.of(corpus, np.array([document]))
    pool = model.propagated_pool() if isinstance(model, PropagatesLabels) else None
    kernel = model.kernel() if isinstance(model, HasKernel) else None
    if not pool:
        return _nearest_by_kernel(run, corpus, model, kernel, batch, position) if kernel else []
    positions, node = corpus.in_graph, int(batch.nodes[0])
    if node == NO_NODE:
        edges = _new_edges(model, batch, Batch.of(corpus, positions))
        sources = trace_labels(pool.adjacency, pool.labels, edges, _SOURCES)
    else:
        edges = pool.adjacency[[node]].toarray()[0]
        sources = trace_labels(pool.adjacency, pool.labels, edges, _SOURCES, own=node)

    def step(node: int) -> PathDocument:
        document = run.documents[positions[node]]
        return PathDocument(document.id, run.visible_text(document.plain_text))

    return [
        LabelSource(
            **vars(step(each.node)),
            label=classifier.classes[pool.labels[each.node]],
            share=each.share,
            path=list(map(step, each.path)),
        )
        for each in sources
    ]


def _nearest_by_kernel(
    run: Run,
    corpus: EncodedCorpus,
    model: Model[Any],
    kernel: KernelRidge,
    text: Batch,
    position: int | None,
) -> list[LabelSource]:
    """The other labelled documents that the model had learnt, nearest first."""
    is_validation = position is not None and corpus.splits[position] == Split.VALIDATION
    learnt = np.flatnonzero(corpus.splits < (Split.VALIDATION if is_validation else Split.TEST))
    learnt = learnt[learnt != position]
    vector, vectors = (frozen_embeddings(model, each) for each in (text, Batch.of(corpus, learnt)))
    assert vector is not None and vectors is not None
    edges = edges_to_nearest(kernel.centred(vectors) @ kernel.centred(vector)[0])
    nearest = np.argsort(-edges, kind="stable")[: min(_SOURCES, np.count_nonzero(edges))]
    return [
        LabelSource(
            corpus.ids[at],
            run.visible_text(run.documents[at].plain_text),
            shown(corpus.distinct_labels[corpus.labels[at]]),
            float(edge / edges.sum()),
            [],
        )
        for at, edge in zip(learnt[nearest].tolist(), edges[nearest], strict=True)
    ]


def _new_edges(model: Model[Any], text: Batch, graph: Batch) -> Floats:
    """Link a new text to the graph by the model's document vectors, which no run stores."""
    edges = np.zeros(len(graph.nodes), np.float32)
    vector, vectors = model.document_vectors(text), model.document_vectors(graph)
    if vector is not None and vectors is not None:
        edges += edges_to_nearest(unit_length(vectors) @ unit_length(vector)[0])
    if text.links is not None and text.links.nnz:
        edges += text.links.toarray()[0, : len(edges)] * (edges.sum() or 1) / text.links.sum()
    return edges
