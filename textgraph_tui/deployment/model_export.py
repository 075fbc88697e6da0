"""From a run to a model file."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Progress, silent
from textgraph_tui.features.privacy import with_private_words
from textgraph_tui.models.capabilities import Compressible, HasFrozenEncoder, frozen_embeddings
from textgraph_tui.nn.encoder.embeddings import exported_encoders, with_encoders
from textgraph_tui.runs.classifier import StoredModel
from textgraph_tui.runs.model_card import CompressionCost, ModelCard, Teacher, for_sharing
from textgraph_tui.runs.model_file import ModelContents
from textgraph_tui.runs.outputs import check_output, input_files
from textgraph_tui.runs.training_texts import TrainingFile
from textgraph_tui.training.fit_reference import fit_reference
from textgraph_tui.training.fitted import BATCH_SIZE, FittedModel
from textgraph_tui.training.reference import with_fewer_probabilities
from textgraph_tui.utils.arrays import Arrays, Floats, Indices
from textgraph_tui.utils.files import write_bytes

MEGABYTE = 1_000_000

Compressor = Callable[[float], Arrays]  # from a coarseness to a state

_MOST_SAMPLED = 20_000
_MOST_SCORED = 20_000
_MOST_ENCODED = 5_000  # a quantised encoder must embed them again
# Beyond this, nothing is left of the weights.
_MOST_COARSENESS = 65_536.0
_BISECTIONS = 7
# The search goes by the size without the cost, which is measured once it has ended.
_BYTES_FOR_COST = 512
_SHARE_FOR_PROBABILITIES = 0.05  # of a limited size, unless the file keeps to a recall


@dataclass(frozen=True)
class ModelExport:
    """A model file that was written: its `path`, its `size` in bytes, and its `card`.

    `rationale` says what held-out labels showed of its operating point, if it has one.
    """

    path: Path
    size: int
    card: ModelCard
    rationale: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """What `export-model --json` prints."""
        return {"file": str(self.path), "bytes": self.size} | self.card.to_dict()


def export_model(
    classifier: StoredModel,
    path: Path,
    max_size: float | None = None,
    report: Listener = silent,
    force: bool = False,
    abstention: AbstentionSettings | None = None,
    quantize_encoder: bool = False,
    without_encoder: bool = False,
) -> ModelExport:
    """Write a run's model to one file, pruned and quantised if the model allows that.

    Args:
        max_size: In megabytes. The weights are made just coarse enough to fit.
        abstention: The operating point that the file keeps to, unless it is given another.
        quantize_encoder: Hold a frozen encoder in eight bits.
        without_encoder: Write the words-only model that is distilled from the run.

    Raises:
        InputError: The file cannot be written there, made so small, or keep to `abstention`.
    """
    run = classifier.require_run("Exporting")
    if max_size is not None and not max_size > 0:
        raise InputError(f"--max-size cannot be {max_size}. Give a number of megabytes above 0.")
    check_output(path, input_files(run.record.request), force=force)
    original, training_file = classifier, TrainingFile.of(run)
    if without_encoder and quantize_encoder:
        raise InputError("--without-encoder leaves none to quantise. Give only one of the two.")
    if without_encoder:
        from textgraph_tui.deployment.distillation import distil

        classifier = distil(original, report)
        run = classifier.require_run("Exporting")
    encoders = _exported_encoders(classifier, quantize_encoder, report)
    report(Progress("Summarising the training text"))
    rationale = classifier.abstention(abstention).rationale
    corpus = with_private_words(run.learnt_corpus)
    reference = {}
    if corpus.ids:
        scored = replace(run.corpus, vocabulary=corpus.vocabulary)
        reference = fit_reference(classifier, scored, run.predictions).state_dict()
    compress, weights = _shared(classifier, corpus, encoders)
    contents = ModelContents(
        ModelCard(
            for_sharing(run.record),
            classifier.classes,
            quantized=bool(compress),
            quantized_encoder=quantize_encoder,
            training_file=training_file,
            distilled_from=None if classifier is original else Teacher.of(original.card.record),
            operating_point=abstention or AbstentionSettings(),
        ),
        corpus.vocabulary,
        classifier.thresholds,
        compress(1) if compress else weights,
        reference,
    )
    limit = np.inf if max_size is None else max_size * MEGABYTE - _BYTES_FOR_COST
    coarseness, deflate = 1.0, max_size is not None and len(contents.to_bytes()) > limit
    if deflate:
        if not classifier.abstention(abstention).class_thresholds:
            fewer = with_fewer_probabilities(reference, _SHARE_FOR_PROBABILITIES * limit)
            contents = replace(contents, reference=fewer)
        coarseness = _least_coarseness(contents, compress, limit, report)
        contents = replace(contents, weights=compress(coarseness)) if compress else contents
    if compress or run.corpus.vocabulary.withheld is None:  # the file differs from its run
        report(Progress("Measuring what compression costs"))
        cost = _cost(original, classifier, contents, coarseness, encoders)
        contents = replace(contents, card=replace(contents.card, cost=cost))
    content = contents.to_bytes(deflate=deflate)
    write_bytes(path, content)
    return ModelExport(path, len(content), contents.card, rationale)


def _exported_encoders(fitted: FittedModel, quantize: bool, report: Listener) -> Arrays:
    state = fitted.model.state_dict() if isinstance(fitted.model, HasFrozenEncoder) else {}
    encoders = exported_encoders(state, quantize, fitted.model.context.threads, report)
    if quantize and not encoders:
        raise InputError(
            "--quantize-encoder is for a default model that has an encoder. Leave it out."
        )
    return encoders


def _shared(
    fitted: FittedModel, corpus: EncodedCorpus, encoders: Arrays
) -> tuple[Compressor | None, Arrays]:
    """The function that compresses the model's shareable state, if it has one, and that state."""
    if not corpus.ids:  # the run was saved from a pickle, and has only what that shared
        return None, with_encoders(fitted.weights(), encoders)
    state = with_encoders(fitted.weights(corpus), encoders)
    if not isinstance(fitted.model, Compressible):
        return None, state
    seen = corpus.in_graph[corpus.splits[corpus.in_graph] != Split.TEST]
    sample = np.random.default_rng(0).permutation(seen)[:_MOST_SAMPLED]
    shared = fitted.with_state(state, corpus.vocabulary)
    embeddings = frozen_embeddings(fitted.model, Batch.of(corpus, sample))
    batch = replace(shared.batch_of(corpus.texts(sample)), embeddings=embeddings)
    assert isinstance(shared.model, Compressible)
    return shared.model.compressor(batch), state


def _least_coarseness(
    contents: ModelContents,
    compress: Compressor | None,
    limit: float,
    report: Listener,
) -> float:
    def size(coarseness: float) -> int:
        weights = compress(coarseness) if compress else contents.weights
        return len(replace(contents, weights=weights).to_bytes(deflate=True))

    report(Progress("Fitting the file to its size"))
    low, high = 1.0, _MOST_COARSENESS
    if size(low) <= limit:
        return low
    if (smallest := size(high)) > limit:
        why = (
            "its vocabulary, features and encoder are kept whole"
            if compress
            else "it is not one that can be pruned"
        )
        raise InputError(
            f"This model needs at least {(smallest + _BYTES_FOR_COST) / MEGABYTE + 0.005:.2f} MB, "
            f"since {why}. Raise --max-size, or train with --min-count or --max-words."
        )
    for step in range(_BISECTIONS):
        report(Progress("Fitting the file to its size", step / _BISECTIONS))
        middle = (low * high) ** 0.5
        low, high = (low, middle) if size(middle) <= limit else (middle, high)
    return high


def _cost(
    original: StoredModel,
    classifier: StoredModel,
    contents: ModelContents,
    coarseness: float,
    encoders: Arrays,
) -> CompressionCost | None:
    """Measure what the file loses against the run, if any held-out documents can show it.

    On the test split, or else on validation with the weights that had not learnt from it.
    `classifier` is the `original`, or the model that was distilled from that.
    """
    run = classifier.require_run("Exporting")
    corpus, weights, encodes = run.corpus, contents.weights, contents.card.quantized_encoder
    split = next(reversed(run.record.scores), Split.VALIDATION.title)
    sample = run.predictions.samples.get(split) if split in run.record.scores else None
    # One model's documents: each fold of a cross-validation had its own.
    members = corpus.members(Split[split.upper()])
    members = np.intersect1d(members, sample.positions) if sample else members[:0]
    most = _MOST_ENCODED if encodes else _MOST_SCORED
    if not len(positions := np.random.default_rng(0).permutation(members)[:most]):
        return None
    whole: FittedModel = classifier
    if (model := classifier.model_of(positions[0])) is not classifier.model:
        whole = copy(classifier)
        whole.model = model
        its_corpus = with_private_words(classifier.corpus_of(positions[0]))
        compress, weights = _shared(whole, its_corpus, encoders)
        weights = compress(coarseness) if compress else weights
    shipped = classifier.with_state(weights, contents.vocabulary)
    embeddings = frozen_embeddings(whole.model, Batch.of(corpus, positions))
    if original is classifier:
        before = _labels(whole, corpus, positions, embeddings)
    else:  # a transformer would take minutes to predict them again
        before = _stored_labels(original, positions)
    after = _labels(shipped, corpus, positions, None if encodes else embeddings)
    actual = [corpus.distinct_labels[each] for each in corpus.labels[positions]]

    def agreement(first: list[Any], second: list[Any]) -> float:
        return sum(a == b for a, b in zip(first, second, strict=True)) / len(first)

    return CompressionCost(
        split,
        len(positions),
        agreement(before, actual),
        agreement(after, actual),
        agreement(before, after),
    )


def _stored_labels(classifier: StoredModel, positions: Indices) -> list[Any]:
    run = classifier.require_run("Exporting")
    chosen = None if run.chosen is None else run.chosen[positions]
    return classifier.rule.apply(run.probabilities[positions], chosen=chosen).best_guesses()


def _labels(
    model: FittedModel, corpus: EncodedCorpus, positions: Indices, embeddings: Floats | None
) -> list[Any]:
    """The model's predictions for these documents of the run, given as new text.

    They have these `embeddings`, or else those of any encoder that the model has.
    """
    labels: list[Any] = []
    for start in range(0, len(positions), BATCH_SIZE):
        chunk = positions[start : start + BATCH_SIZE]
        batch = model.batch_of(corpus.texts(chunk))
        if embeddings is not None:
            batch = replace(batch, embeddings=embeddings[start : start + BATCH_SIZE])
        labels += model.rule.apply(model.probabilities_of(batch)).best_guesses()
    return labels
