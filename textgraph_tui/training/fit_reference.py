"""Computing a model's reference from its own corpus. A test split that was given takes no part."""

import numpy as np

from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import NO_NODE, EncodedCorpus
from textgraph_tui.corpus.text.vocabulary import Encoded
from textgraph_tui.graphs.builder import document_frequency
from textgraph_tui.labels.metrics import accuracy_interval, effective_sample_size
from textgraph_tui.labels.spaces import Chosen
from textgraph_tui.models.privacy import LEAST_DOCUMENTS
from textgraph_tui.ops.prototypes import ranks_within
from textgraph_tui.training.corpus_predictions import CorpusPredictions
from textgraph_tui.training.fitted import FittedModel
from textgraph_tui.training.novelty import TextProfile
from textgraph_tui.training.reference import Evidence, HeldOut, Reference
from textgraph_tui.training.samples import Sample
from textgraph_tui.training.scores import are_correct
from textgraph_tui.training.scoring import indicators
from textgraph_tui.utils.arrays import Floats, Indices

_MOST_HELD_OUT = 5000
# Fewer labelled documents are topped up with unlabelled ones.
_ENOUGH_HELD_OUT = 1000
_MOST_CLUSTERED = 15_000
_LEAST_CLUSTERED_PER_CLASS = 20
_MOST_EVIDENCE = 20_000


def fit_reference(
    fitted: FittedModel, corpus: EncodedCorpus, predictions: CorpusPredictions
) -> Reference:
    """The reference of a model that was trained on `corpus`, and made these predictions."""
    held_out, probabilities, is_unseen = _held_out(corpus, predictions)
    is_counted = (corpus.nodes != NO_NODE) & (corpus.splits != Split.TEST)
    is_counted[held_out] &= not is_unseen
    counted = np.random.default_rng(0).permutation(np.flatnonzero(is_counted))
    classes = predictions.probabilities[counted].argmax(axis=1)
    per_class = max(_LEAST_CLUSTERED_PER_CLASS, _MOST_CLUSTERED // corpus.classes)
    is_clustered = ranks_within(classes) < per_class
    clustered = counted[is_clustered]
    frequency = document_frequency(
        corpus.tokens.select(counted), fitted.request.compute.thread_count
    )
    sample = _encoded(corpus, clustered)
    if (withheld := corpus.vocabulary.withheld) is not None:
        # A word that one of these documents has is unknown in new text, and so in held-out text.
        frequency[withheld | (frequency < LEAST_DOCUMENTS)] = 0
        sample = sample.where(frequency[sample.tokens.ids] > 0)
    profile = TextProfile.fit(
        len(counted),
        frequency,
        sample,
        classes[is_clustered],
        fitted.model.embeddings(Batch.of(corpus, clustered)),
    )
    chosen, encoded = _decided(fitted, probabilities), _encoded(corpus, held_out)
    embeddings = fitted.model.embeddings(Batch.of(corpus, held_out))
    observed = HeldOut(
        corpus.label_space.likelihood(probabilities, chosen),
        profile.signals(encoded, probabilities, embeddings),
        profile.unknown_shares(encoded),
        chosen.sum(axis=0),
        is_unseen,
    )
    return Reference(profile, observed, _evidence(fitted, corpus, predictions))


def _held_out(
    corpus: EncodedCorpus, predictions: CorpusPredictions
) -> tuple[Indices, Floats, bool]:
    """Documents that stand for new text, their probabilities, and whether no fit saw them."""
    random, folds = np.random.default_rng(0), predictions.out_of_fold
    if corpus.scoring.has_pool and folds and len(folds.pool_nodes):
        kept = slice(len(corpus.in_graph) // 2)  # the profile needs documents of its own
        return folds.pool_nodes[kept], folds.pool_probabilities[kept], True

    is_graph = (corpus.nodes != NO_NODE) & (corpus.splits != Split.TEST)
    scored = _joined(_samples(corpus, predictions)).positions
    # The profile needs documents of its own, which cross-validation would not leave it.
    most = min(_MOST_HELD_OUT, np.count_nonzero(is_graph) // 2)
    # Labels that stand for a pool may have been picked, and the pool itself was not.
    labelled = random.permutation(scored)[: 0 if corpus.scoring.has_pool else most]
    pool = random.permutation(np.flatnonzero(is_graph & (corpus.splits == Split.UNLABELLED)))
    extra = min(len(pool) // 5, max(0, _ENOUGH_HELD_OUT - len(labelled)))
    if folds and folds.is_distilled:  # the model has learnt the pool, as if it had labels
        extra = 0
    positions, is_unseen = np.r_[labelled, pool[:extra]], True
    if not len(positions):
        positions, is_unseen = random.permutation(np.flatnonzero(is_graph))[:_MOST_HELD_OUT], False
    return positions, predictions.probabilities[positions], is_unseen


def _evidence(
    fitted: FittedModel, corpus: EncodedCorpus, predictions: CorpusPredictions
) -> Evidence:
    """Every prediction for a true label that its model had not learnt."""
    folds, plan = predictions.out_of_fold, corpus.scoring
    sample = _joined(_samples(corpus, predictions))
    probabilities = predictions.probabilities[sample.positions]
    chosen = _decided(fitted, probabilities)
    if predictions.chosen is not None:
        chosen = predictions.chosen[sample.positions]
    correct = are_correct(*indicators(corpus, plan.truth[sample.positions], chosen))

    # A model's own folds are drawn at random, from labels that may have been corrected or picked.
    is_plain = np.array_equal(plan.truth, corpus.labels) and not plan.has_pool
    if folds and len(sample) and is_plain and not fitted.request.reading.time_column:
        is_new = ~np.isin(folds.nodes, sample.positions)
        positions, more = folds.nodes[is_new], folds.probabilities[is_new]
        more_chosen = _decided(fitted, more)
        more_correct = are_correct(*indicators(corpus, plan.truth[positions], more_chosen))
        # Nor do they help if they are plainly easier than the held-out documents.
        if len(positions) and more_correct.mean() <= accuracy_interval(correct)[1]:
            sample = _joined([sample, Sample.of(positions)])
            probabilities, chosen = (
                np.vstack([probabilities, more]),
                np.vstack([chosen, more_chosen]),
            )
            correct = np.r_[correct, more_correct]

    kept = np.random.default_rng(0).permutation(len(sample))[:_MOST_EVIDENCE]
    design_effect = 1.0
    if len(kept):
        units = corpus.sampling_units(sample.positions[kept])
        design_effect = len(kept) / effective_sample_size(correct[kept], units)
    confidence = corpus.label_space.likelihood(probabilities, chosen)
    return Evidence(confidence[kept], correct[kept], sample.weights[kept], design_effect)


def _samples(corpus: EncodedCorpus, predictions: CorpusPredictions) -> list[Sample]:
    splits = ["validation", "test"] if corpus.scoring.is_drawn else ["validation"]
    return [predictions.samples[split] for split in splits if split in predictions.samples]


def _joined(samples: list[Sample]) -> Sample:
    samples = samples or [Sample.of(np.empty(0, np.int64))]
    return Sample(
        np.concatenate([each.positions for each in samples]),
        np.concatenate([each.weights for each in samples]),
    )


def _decided(fitted: FittedModel, probabilities: Floats) -> Chosen:
    if fitted.thresholds:
        return fitted.thresholds.choose(probabilities)
    return fitted.model.context.label_space.decide(probabilities)


def _encoded(corpus: EncodedCorpus, positions: Indices) -> Encoded:
    return Encoded(corpus.tokens.select(positions), corpus.unknown[positions])
