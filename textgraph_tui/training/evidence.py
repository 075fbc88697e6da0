"""Gathering the held-out predictions from which `--precision` and `--recall` are promised."""

from dataclasses import replace

import numpy as np

from textgraph_tui.classification.decision_rule import DecisionRule
from textgraph_tui.classification.hierarchy import Hierarchy
from textgraph_tui.classification.label_spaces import Decisions
from textgraph_tui.classification.metrics import accuracy_interval, effective_sample_size
from textgraph_tui.classification.recall import ClassExamples
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.training.corpus_predictions import CorpusPredictions
from textgraph_tui.training.reference import Evidence
from textgraph_tui.training.samples import Sample
from textgraph_tui.training.scores import are_correct
from textgraph_tui.training.scoring import indicators
from textgraph_tui.utils.arrays import Floats

_MOST_DOCUMENTS = 20_000
_MOST_PROBABILITIES = 100_000  # of two bytes each, in a model file
_LEAST_WITH_PROBABILITIES = 500  # documents


def held_out_evidence(
    rule: DecisionRule, corpus: EncodedCorpus, predictions: CorpusPredictions, request: TrainRequest
) -> tuple[Evidence, ClassExamples]:
    """Summarise `held_out_predictions`, for the plain `rule`."""
    sample, probabilities, chosen = held_out_predictions(rule, corpus, predictions, request)
    labels, units = corpus.scoring.truth[sample.positions], corpus.sampling_units(sample.positions)
    actual, predicted = indicators(corpus, labels, chosen)
    targets = actual.astype(bool).toarray()
    examples = ClassExamples.of(probabilities, targets, chosen, units)

    kept = np.random.default_rng(0).permutation(len(sample))[:_MOST_DOCUMENTS]
    classes = corpus.classes
    probabilities, correct = probabilities[kept], are_correct(actual, predicted)[kept]
    whole = slice(max(_MOST_PROBABILITIES // classes, _LEAST_WITH_PROBABILITIES))
    targets = targets[kept[whole]]
    evidence = Evidence(
        corpus.label_space.likelihood(probabilities, chosen[kept]),
        correct,
        sample.weights[kept],
        len(correct) / effective_sample_size(correct, units[kept]) if len(correct) else 1.0,
        probabilities=probabilities[whole].astype(np.float16),
        targets=np.packbits(np.c_[targets[:, :classes], targets[:, classes:].any(axis=1)], axis=1),
    )
    if tree := rule.hierarchy:
        guesses, every = probabilities.argmax(axis=1), Hierarchy(corpus.label_names, tree.separator)
        levels = (each.indices for each in every.foldings[: tree.depth - 1])
        evidence = replace(
            evidence,
            parent_confidence=tree.parents(probabilities, guesses),
            parent_correct=np.column_stack(
                [each[guesses] == each[labels[kept]] for each in levels]
            ),
        )
    return evidence, examples


def held_out_predictions(
    rule: DecisionRule, corpus: EncodedCorpus, predictions: CorpusPredictions, request: TrainRequest
) -> tuple[Sample, Floats, Decisions]:
    """Every prediction for a true label that its model had not learnt, but a given test split's."""
    folds, plan = predictions.out_of_fold, corpus.scoring
    sample = scored_sample(corpus, predictions)
    probabilities = predictions.probabilities[sample.positions]
    chosen = rule.chosen(probabilities)
    if predictions.chosen is not None:
        chosen = predictions.chosen[sample.positions]

    # A model's own folds are drawn at random, from labels that may have been corrected or picked.
    is_plain = np.array_equal(plan.truth, corpus.labels) and not plan.has_pool
    is_plain &= not (folds and corpus.are_one_group(folds.nodes))
    if not (folds and len(sample) and is_plain) or request.reading.time_column:
        return sample, probabilities, chosen
    is_new = ~np.isin(folds.nodes, sample.positions)
    positions, more = folds.nodes[is_new], folds.probabilities[is_new]
    more_chosen = rule.chosen(more)
    correct = are_correct(*indicators(corpus, plan.truth[sample.positions], chosen))
    more_correct = are_correct(*indicators(corpus, plan.truth[positions], more_chosen))
    # Nor do they help if they are plainly easier than the held-out documents.
    if not len(positions) or more_correct.mean() > accuracy_interval(correct)[1]:
        return sample, probabilities, chosen
    sample = _joined([sample, Sample.of(positions)])
    return sample, np.vstack([probabilities, more]), np.vstack([chosen, more_chosen])


def scored_sample(corpus: EncodedCorpus, predictions: CorpusPredictions) -> Sample:
    """The documents of the validation score, and those of the test score if we drew them."""
    splits = ["validation", "test"] if corpus.scoring.is_drawn else ["validation"]
    return _joined([predictions.samples[each] for each in splits if each in predictions.samples])


def _joined(samples: list[Sample]) -> Sample:
    samples = samples or [Sample.of(np.empty(0, np.int64))]
    return Sample(
        np.concatenate([each.positions for each in samples]),
        np.concatenate([each.weights for each in samples]),
    )
