"""Computing a model's reference from its own corpus. A test split that was given takes no part."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.classification.metrics import (
    membership,
)
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import NO_NODE, EncodedCorpus
from textgraph_tui.corpus.scoring_plan import NO_FOLD
from textgraph_tui.corpus.text.vocabulary import Encoded
from textgraph_tui.features.privacy import LEAST_DOCUMENTS
from textgraph_tui.graphs.builder import document_frequency
from textgraph_tui.models.capabilities import frozen_embeddings
from textgraph_tui.ops.prototypes import ranks_within
from textgraph_tui.training.corpus_predictions import CorpusPredictions
from textgraph_tui.training.evidence import held_out_evidence, scored_sample
from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.training.novelty import TextProfile
from textgraph_tui.training.reference import LEAST_REFERENCE, HeldOutSignals, Reference, WordCounts
from textgraph_tui.utils.arrays import Floats, Indices

_MOST_HELD_OUT = 5000
# Fewer are topped up from the model's own cross-validation, and with unlabelled documents.
_ENOUGH_HELD_OUT = 1000
_MOST_LEFT_OUT = 0.2  # of the graph's documents, by one profile
_MOST_CLUSTERED = 15_000
_LEAST_CLUSTERED_PER_CLASS = 20


def fit_reference(
    fitted: FittedModel, corpus: EncodedCorpus, predictions: CorpusPredictions
) -> Reference:
    """The reference of a model that was trained on `corpus`, and made these predictions."""
    held_out, probabilities, is_unseen = _held_out(fitted, corpus, predictions)
    # The models that are refitted read held-out text as they do new text.
    is_in_graph = fitted.request.learns_from_unlabelled and not fitted.request.spec.refits
    outside = corpus.nodes[held_out] == NO_NODE
    if is_in_graph and (outside.all() or outside.sum() >= LEAST_REFERENCE):
        held_out, probabilities, is_in_graph = held_out[outside], probabilities[outside], False
    # Each part is measured by a profile that lacks it, as new text is by the first of them.
    share = np.count_nonzero(_in_graph(corpus)[held_out]) / np.count_nonzero(_in_graph(corpus))
    count = max(1, math.ceil(share / _MOST_LEFT_OUT)) if is_unseen else 1
    parts = np.array_split(np.arange(len(held_out)), min(count, len(held_out)))
    left_out = [held_out[rows] if is_unseen else held_out[:0] for rows in parts]
    profiles = list(_profiles(fitted, corpus, predictions, left_out))
    signals, unknown_shares = [], []
    for profile, rows in zip(profiles, parts, strict=True):
        encoded = _encoded(corpus, held_out[rows])
        embeddings = frozen_embeddings(fitted.model, Batch.of(corpus, held_out[rows]))
        signals.append(profile.signals(encoded, probabilities[rows], embeddings))
        unknown_shares.append(profile.unknown_shares(encoded))
    chosen = fitted.rule.chosen(probabilities)
    observed = HeldOutSignals(
        corpus.label_space.likelihood(probabilities, chosen),
        np.vstack(signals),
        np.concatenate(unknown_shares),
        chosen.sum(axis=0),
        _label_counts(corpus, predictions),
        is_unseen,
        is_in_graph,
    )
    evidence, examples = held_out_evidence(fitted.rule, corpus, predictions, fitted.request)
    return Reference(profiles[0], observed, evidence, _word_counts(fitted, corpus), examples)


def _word_counts(fitted: FittedModel, corpus: EncodedCorpus) -> WordCounts:
    """Over all the documents that the vocabulary was chosen from."""
    has_test = corpus.scoring.is_drawn and fitted.request.learns_drawn_test
    counted = np.flatnonzero(_in_graph(corpus) | ((corpus.splits == Split.TEST) & has_test))
    # A word is withheld if only a text and its copies have it.
    most_copies = 1 if corpus.copies is None else np.bincount(corpus.copies[counted]).max()
    most_hidden = max(int(most_copies), _least_count(fitted, corpus) - 1)
    return WordCounts(len(counted), _frequency(fitted, corpus, counted), most_hidden)


def _profiles(
    fitted: FittedModel,
    corpus: EncodedCorpus,
    predictions: CorpusPredictions,
    parts: list[Indices],
) -> Iterator[TextProfile]:
    """For each part, the profile of the graph's other documents."""
    graph = np.random.default_rng(0).permutation(np.flatnonzero(_in_graph(corpus)))
    classes = predictions.probabilities[graph].argmax(axis=1)
    per_class = max(_LEAST_CLUSTERED_PER_CLASS, _MOST_CLUSTERED // corpus.classes)
    is_sampled = ranks_within(classes) < per_class
    embeddings = frozen_embeddings(fitted.model, Batch.of(corpus, graph[is_sampled]))
    units = corpus.sampling_units(np.arange(len(corpus.ids)))
    copies = graph if corpus.copies is None else corpus.copies[graph]
    for part in parts:
        # A labelled text's copies and group go with it. New text may well repeat the pool's.
        labelled = part[corpus.scoring.splits[part] != Split.UNLABELLED]
        is_counted = ~(np.isin(graph, part) | np.isin(units[graph], units[labelled]))
        if not is_counted[is_sampled].any():
            is_counted[:] = True
        frequency = _frequency(fitted, corpus, graph[is_counted])
        sample = _encoded(corpus, graph[is_counted & is_sampled])
        sample = sample.where(frequency[sample.tokens.ids] > 0)
        yield TextProfile.fit(
            int(is_counted.sum()),
            frequency,
            sample,
            classes[is_counted & is_sampled],
            None if embeddings is None else embeddings[is_counted[is_sampled]],
            copies[is_counted & is_sampled],
        )


def _frequency(fitted: FittedModel, corpus: EncodedCorpus, positions: Indices) -> NDArray[np.int64]:
    """Each word's document frequency, or 0 if these documents alone would not have kept it."""
    tokens, least = corpus.tokens.select(positions), _least_count(fitted, corpus)
    frequency = document_frequency(tokens)
    if least > 1:
        frequency[np.bincount(tokens.ids, minlength=len(frequency)) < least] = 0
    if (withheld := corpus.vocabulary.withheld) is not None:
        # A word that one of these documents has is unknown in new text, and so in held-out text.
        frequency[withheld | (frequency < LEAST_DOCUMENTS)] = 0
    return frequency


def _least_count(fitted: FittedModel, corpus: EncodedCorpus) -> int:
    """How often a word must occur to be sure of a place in the vocabulary."""
    if (most := fitted.request.graph.max_words) and most <= len(corpus.vocabulary):
        return 1 + int(np.count_nonzero(corpus.tokens.ids == most - 1))  # the last that was kept
    return corpus.vocabulary.preset.min_count


def _in_graph(corpus: EncodedCorpus) -> NDArray[np.bool_]:
    return np.asarray((corpus.nodes != NO_NODE) & (corpus.splits != Split.TEST))


def _held_out(
    fitted: FittedModel, corpus: EncodedCorpus, predictions: CorpusPredictions
) -> tuple[Indices, Floats, bool]:
    """Documents that stand for new text, their probabilities, and whether no fit saw them."""
    random, plan, folds = np.random.default_rng(0), corpus.scoring, predictions.out_of_fold
    is_graph = _in_graph(corpus)
    if folds and len(folds.pool_nodes):
        return folds.pool_nodes, folds.pool_probabilities, True

    probabilities = predictions.probabilities
    positions: Indices = np.empty(0, np.int64)
    # Labels that stand for a pool may have been picked, and the pool itself was not.
    if not plan.has_pool:
        is_held_out = (plan.splits == Split.VALIDATION) | (plan.folds != NO_FOLD)
        is_held_out |= (plan.splits == Split.TEST) & plan.is_drawn
        positions = np.flatnonzero(is_held_out)
        # Under --time-column the newest documents are held out, and the folds have the oldest.
        is_fair = folds and len(folds.nodes) and not corpus.are_one_group(folds.nodes)
        if folds and is_fair and not fitted.request.reading.time_column:
            more = random.permutation(np.flatnonzero(~is_held_out[folds.nodes]))
            more = more[: max(0, _ENOUGH_HELD_OUT - len(positions))]
            probabilities = probabilities.copy()
            probabilities[folds.nodes[more]] = folds.probabilities[more]
            positions = np.r_[positions, folds.nodes[more]]
        positions = _without_copies(corpus, random.permutation(positions))[:_MOST_HELD_OUT]
    if not (folds and folds.is_distilled):  # or the model has learnt the pool, as if it had labels
        pool = random.permutation(np.flatnonzero(is_graph & (plan.splits == Split.UNLABELLED)))
        extra = min(len(pool) // 5, max(0, _ENOUGH_HELD_OUT - len(positions)))
        positions = random.permutation(np.r_[positions, pool[:extra]])
    if len(positions):
        return positions, probabilities[positions], True
    positions = random.permutation(np.flatnonzero(is_graph))[:_MOST_HELD_OUT]
    return positions, probabilities[positions], False


def _without_copies(corpus: EncodedCorpus, positions: Indices) -> Indices:
    """One of each text that is new to the model, since the tests take them for independent."""
    positions = positions[~corpus.is_leaked(positions)]
    if corpus.copies is None:
        return positions
    return positions[np.sort(np.unique(corpus.copies[positions], return_index=True)[1])]


def _label_counts(corpus: EncodedCorpus, predictions: CorpusPredictions) -> Indices:
    sample = scored_sample(corpus, predictions)
    # Labels are weighted where they are no random sample.
    positions = sample.positions if (sample.weights == 1).all() else sample.positions[:0]
    labels = corpus.scoring.truth[_without_copies(corpus, positions)]
    counts = membership(corpus.distinct_labels, corpus.label_names)[labels].sum(axis=0)
    return np.append(counts[: corpus.classes], counts[corpus.classes :].sum())


def _encoded(corpus: EncodedCorpus, positions: Indices) -> Encoded:
    return Encoded(corpus.tokens.select(positions), corpus.unknown[positions])
