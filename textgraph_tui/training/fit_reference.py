"""Computing the reference distribution from a model's own corpus. Test documents take no part."""

import numpy as np

from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import NO_NODE, EncodedCorpus
from textgraph_tui.corpus.text.vocabulary import Encoded
from textgraph_tui.graphs.builder import document_frequency
from textgraph_tui.labels.spaces import Chosen
from textgraph_tui.ops.prototypes import ranks_within
from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.training.novelty import TextProfile
from textgraph_tui.training.reference import HeldOut, Reference
from textgraph_tui.utils.arrays import Floats, Indices

_MOST_HELD_OUT = 5000
# A smaller validation split is topped up with unlabelled documents.
_ENOUGH_HELD_OUT = 1000
_MOST_CLUSTERED = 15_000
_LEAST_CLUSTERED_PER_CLASS = 20


def fit_reference(
    fitted: FittedModel, corpus: EncodedCorpus, probabilities: Floats, chosen: Chosen | None
) -> Reference:
    """The reference of a model that was trained on `corpus`.

    Args:
        probabilities: The predictions for all its documents, as training gave them.
        chosen: A multi-label model's decisions, of the same shape.
    """
    held_out, counted = partition(corpus)
    classes = probabilities[counted].argmax(axis=1)
    per_class = max(_LEAST_CLUSTERED_PER_CLASS, _MOST_CLUSTERED // corpus.classes)
    is_clustered = ranks_within(classes) < per_class
    clustered = counted[is_clustered]
    profile = TextProfile.fit(
        len(counted),
        document_frequency(corpus.tokens.select(counted), fitted.request.compute.thread_count),
        _encoded(corpus, clustered),
        classes[is_clustered],
        fitted.model.embeddings(Batch.of(corpus, clustered)),
    )
    decisions = None if chosen is None else chosen[held_out]
    observed = observe_held_out(fitted, profile, corpus, probabilities[held_out], decisions)
    if len(observed.correct) or not (folds := fitted.model.out_of_fold()):
        return Reference(profile, observed)
    correct = folds.predicted == corpus.labels[corpus.in_graph[folds.nodes]]
    return Reference(profile, observed, {"confidence": folds.confidence, "correct": correct})


def partition(corpus: EncodedCorpus) -> tuple[Indices, Indices]:
    """The held-out documents, validation first, and the others that the profile counts.

    With no validation or unlabelled document, the training documents serve as both.
    """
    order = np.random.default_rng(0).permutation(len(corpus.ids))
    splits = corpus.splits[order]
    validation = order[splits == Split.VALIDATION][:_MOST_HELD_OUT]
    pool = order[(splits == Split.UNLABELLED) & (corpus.nodes[order] != NO_NODE)]
    extra = min(len(pool) // 5, max(0, _ENOUGH_HELD_OUT - len(validation)))
    held_out, counted = (
        np.r_[validation, pool[:extra]],
        np.r_[order[splits == Split.TRAIN], pool[extra:]],
    )
    return held_out if len(held_out) else counted[:_MOST_HELD_OUT], counted


def observe_held_out(
    fitted: FittedModel,
    profile: TextProfile,
    corpus: EncodedCorpus,
    probabilities: Floats,
    chosen: Chosen | None,
) -> HeldOut:
    """Summarise the predictions for the held-out documents of `partition`, in its order."""
    positions, space = partition(corpus)[0], corpus.label_space
    chosen = space.decide(probabilities) if chosen is None else chosen
    labelled = positions[corpus.splits[positions] == Split.VALIDATION]
    targets = space.targets(corpus.labels_to_learn(labelled), corpus.classes)
    encoded = _encoded(corpus, positions)
    embeddings = fitted.model.embeddings(Batch.of(corpus, positions))
    return HeldOut(
        space.likelihood(probabilities, chosen),
        (chosen[: len(labelled)] == targets).all(axis=1),
        profile.signals(encoded, probabilities, embeddings),
        profile.unknown_shares(encoded),
        chosen.sum(axis=0),
    )


def _encoded(corpus: EncodedCorpus, positions: Indices) -> Encoded:
    return Encoded(corpus.tokens.select(positions), corpus.unknown[positions])
