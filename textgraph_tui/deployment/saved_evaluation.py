"""An evaluation saved as a run whose test split is the new data, which every analysis opens."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.analysis.drift import Drift
from textgraph_tui.analysis.evaluation import Evaluation, summarize
from textgraph_tui.analysis.observations import Observations
from textgraph_tui.classification.decision_rule import DecisionRule
from textgraph_tui.classification.labels import Label, names_in, shown
from textgraph_tui.corpus.copies import find_copies, first_of_each
from textgraph_tui.corpus.documents import Document, Split, label_counts
from textgraph_tui.corpus.encoded import NO_LABEL, NO_NODE, EncodedCorpus
from textgraph_tui.corpus.origins import Provenance
from textgraph_tui.corpus.scoring_plan import NO_FOLD, ScoringPlan
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.errors import InputError
from textgraph_tui.runs import layout, migrations
from textgraph_tui.runs.arrays import save_arrays
from textgraph_tui.runs.classifier import StoredModel
from textgraph_tui.runs.record import RunRecord, Status
from textgraph_tui.runs.run import Run
from textgraph_tui.runs.stored_corpus import save_corpus
from textgraph_tui.training.corpus_predictions import CorpusPredictions, probabilities_at
from textgraph_tui.training.fitted import BATCH_SIZE
from textgraph_tui.training.samples import Sample
from textgraph_tui.training.scores import Score, are_skewed
from textgraph_tui.training.scoring import majority_class, with_baselines
from textgraph_tui.utils.arrays import Floats, Indices
from textgraph_tui.utils.batching import batched
from textgraph_tui.utils.display import quoted
from textgraph_tui.utils.files import atomic_write, new_folder, write_json

EVALUATION = "evaluation.json"
_COPIED = (
    layout.WEIGHTS,
    layout.earlier_weights(Split.VALIDATION.title),
    layout.THRESHOLDS,
    layout.SYNONYMS,
    layout.EVENTS,
)


def evaluate_into_run(
    classifier: StoredModel,
    documents: Sequence[Document],
    name: str,
    rule: DecisionRule,
    folder: Path,
) -> Evaluation:
    """Evaluate on the documents, which come from the data `name`, and save the run in `folder`."""
    run = classifier.require_run("-o")
    run.check_has_documents()
    taken = {run.corpus.ids[at] for at in np.flatnonzero(run.learnt_corpus.splits != Split.TEST)}
    observed, probabilities = Observations(), []
    new = observed.new_among(classifier, documents, classifier.training_texts)
    if documents and not new:
        raise InputError(
            "The model was trained on all of these documents, so -o has none to save. "
            "Give new ones."
        )
    new = _as_test_documents(new, taken, run.record.multi_label)
    for chunk in batched(new, BATCH_SIZE):
        inference = classifier.infer([each.text for each in chunk])
        observed.add(classifier, chunk, inference, rule)
        probabilities.append(inference.probabilities)
    evaluation = summarize(classifier, observed, rule)
    with new_folder(folder) as partial:
        kept, corpus = _save_corpus(run, new, partial)
        predictions = _predictions(classifier, kept, corpus, np.vstack(probabilities))
        checksum = save_arrays(partial / layout.PREDICTIONS, predictions.state_dict())
        for each in _COPIED:
            if (run.folder / each).exists():
                with (run.folder / each).open("rb") as source, atomic_write(partial / each) as copy:
                    shutil.copyfileobj(source, copy)
        score = evaluation.score and _with_baseline(evaluation.score, corpus, predictions)
        _record(run, name, score, checksum).save(partial)
        write_json(partial / EVALUATION, evaluation.to_dict())
    return evaluation


def stored_drift(run: Run) -> Drift | None:
    """The drift that `evaluate` found when it made this run, or None for any other run."""
    if not (run.folder / EVALUATION).exists():
        return None
    with layout.reading(run.folder / EVALUATION, "Evaluate again.") as path:
        stored = json.loads(path.read_bytes())["drift"]
        return Drift.from_json(migrations.drift(stored)) if stored else None


def _save_corpus(run: Run, new: Sequence[Document], folder: Path) -> tuple[Indices, EncodedCorpus]:
    """Save the run's documents and then the new ones. Returns the positions of those it kept."""
    before = run.learnt_corpus
    # The weights refer to the graph's nodes by number, so an old test document that is one stays.
    kept = np.flatnonzero((before.splits != Split.TEST) | (before.nodes != NO_NODE))
    old, new_ids = run.documents.select(kept), {each.id for each in new}
    taken = new_ids.union(before.ids)
    for at in np.flatnonzero(before.splits[kept] == Split.TEST):
        identifier = _unique(old[at].id, taken) if old[at].id in new_ids else old[at].id
        old[at] = old[at]._replace(id=identifier, label=None, split=None)
    corpus = _extended(before, kept, old, run.record.pipeline.documents(list(new)))
    save_corpus(corpus, folder, [*old, *new])
    return kept, corpus


def _predictions(
    classifier: StoredModel, kept: Indices, corpus: EncodedCorpus, of_new: Floats
) -> CorpusPredictions:
    run = classifier.require_run("-o")
    before, probabilities = run.learnt_corpus, np.vstack([run.probabilities[kept], of_new])
    # The weights that held these out are not copied, and the model has learnt them since.
    learnt = np.flatnonzero(
        (run.corpus.splits != before.splits) | (before.scoring.folds != NO_FOLD)
    )
    with classifier.computing():
        probabilities[np.searchsorted(kept, learnt)] = probabilities_at(
            classifier.model, before, learnt
        )
    chosen = None
    if run.thresholds and run.chosen is not None:
        chosen = run.thresholds.choose(probabilities)
        is_validation = before.splits[kept] == Split.VALIDATION
        chosen[: len(kept)][is_validation] = run.chosen[kept[is_validation]]
    samples = {}
    if validation := run.predictions.samples.get(Split.VALIDATION.title):
        positions = np.searchsorted(kept, validation.positions)
        samples[Split.VALIDATION.title] = replace(validation, positions=positions)
    if len(scored := len(kept) + np.flatnonzero(corpus.scoring.truth[len(kept) :] != NO_LABEL)):
        samples[Split.TEST.title] = Sample.of(scored)
    folds = run.predictions.out_of_fold
    folds = folds and folds.renumbered(np.searchsorted(kept, np.arange(len(before.ids))))
    return CorpusPredictions(probabilities, chosen, samples, folds)


def _with_baseline(score: Score, corpus: EncodedCorpus, predictions: CorpusPredictions) -> Score:
    labels = corpus.scoring.truth[predictions.samples[Split.TEST.title].positions]
    is_skewed = score.micro_f1 is None and are_skewed(np.bincount(labels))
    return replace(with_baselines(score, labels, majority_class(corpus)), is_skewed=is_skewed)


def _record(run: Run, name: str, score: Score | None, checksum: str) -> RunRecord:
    record, validation = run.record, run.record.validation
    if score and validation:  # the two stand side by side, under one measure
        validation = replace(validation, is_skewed=score.is_skewed)
    return replace(
        record,
        request=replace(record.request, protocol=replace(record.request.protocol, no_test=False)),
        corpus=name,
        created=datetime.now(UTC).isoformat(timespec="milliseconds"),
        status=Status.FINISHED,
        validation=validation,
        test=score,
        no_score=None if score else record.no_score,
        learnt_test=False,
        parts={},
        warnings=[],
        findings=[f"This is the run {run.name}, evaluated on {name}.", *record.findings],
        file_checksums=record.file_checksums | {layout.PREDICTIONS: checksum},
    )


def _as_test_documents(
    documents: Sequence[Document], taken: set[str], multi_label: bool
) -> list[Document]:
    """The documents as the run's test split, with unused ids and the run's kind of label."""
    renamed: list[Document] = []
    for document in documents:
        identifier, label = _unique(document.id, taken), document.label
        if label is not None:
            if not multi_label and len(names_in(label)) != 1:
                raise InputError(
                    f"Document {quoted(document.id)} has the labels {quoted(shown(label))}, and "
                    "this run takes exactly one. Correct it, or drop -o."
                )
            label = names_in(label) if multi_label else names_in(label)[0]
        renamed.append(document._replace(id=identifier, label=label, split=Split.TEST))
    return renamed


def _unique(identifier: str, taken: set[str]) -> str:
    """The id, with a suffix if it is taken. It is then added to `taken`."""
    if identifier in taken:
        identifier = f"{identifier}#{len(taken)}"
    while identifier in taken:
        identifier += "#"
    taken.add(identifier)
    return identifier


def _extended(
    corpus: EncodedCorpus, kept: Indices, old_documents: Sequence[Document], new: Sequence[Document]
) -> EncodedCorpus:
    """The corpus of the kept documents and then the new ones, which are its only test split."""
    provenance = Provenance.of(new, multi_label=corpus.label_space.is_multilabel)
    both = [*new, *provenance.originals]
    names = corpus.label_names + sorted(label_counts(both).keys() - set(corpus.label_names))
    new_sets = {each.label for each in both if isinstance(each.label, tuple)}
    sets = [*corpus.label_sets, *sorted(new_sets - set(corpus.label_sets))]
    distinct: Sequence[Label] = sets or names
    numbers: dict[Label | None, int] = {each: at for at, each in enumerate(distinct)}
    labels, originals = np.split(np.array([numbers.get(each.label, NO_LABEL) for each in both]), 2)
    splits = np.where(labels == NO_LABEL, Split.UNLABELLED, Split.TEST)
    old, encoded = (
        corpus.tokens.select(kept),
        corpus.vocabulary.public.encode(each.text for each in new),
    )
    offsets = np.r_[old.offsets, encoded.tokens.offsets[1:] + len(old.ids)]
    was_test = corpus.splits[kept] == Split.TEST
    links = corpus.links_of(kept)
    if links is not None:
        links.resize(len(kept) + len(new), links.shape[1])
    plan, copies = corpus.scoring, find_copies([each.plain_text for each in new])

    def joined(old_groups: Indices | None, new_groups: Indices) -> NDArray[np.int64]:
        firsts = first_of_each(kept if old_groups is None else old_groups[kept])
        return np.concatenate([firsts, len(kept) + new_groups])

    old_splits = np.where(was_test, Split.UNLABELLED, corpus.splits[kept])
    # A document that a correction excluded is still scored, by the label that it had.
    scored_splits = np.where(originals == NO_LABEL, Split.UNLABELLED, Split.TEST)
    truth = np.where(provenance.is_truth, originals, NO_LABEL)
    return EncodedCorpus(
        ids=[each.id for each in (*old_documents, *new)],
        vocabulary=corpus.vocabulary,
        tokens=Tokens(np.r_[old.ids, encoded.tokens.ids], offsets, old.vocabulary_size),
        unknown=np.r_[corpus.unknown[kept], encoded.unknown],
        label_names=names,
        classes=corpus.classes,
        labels=np.r_[np.where(was_test, NO_LABEL, corpus.labels[kept]), labels],
        splits=np.r_[old_splits, splits].astype(np.int8),
        nodes=np.r_[corpus.nodes[kept], np.full(len(new), NO_NODE)],
        texts=corpus.texts,  # saving does not read them
        label_sets=sets,
        descriptions=corpus.descriptions,
        links=links,
        copies=joined(corpus.copies, copies.distinctive),
        groups=joined(corpus.groups, copies.groups),
        plan=ScoringPlan(
            np.r_[plan.origins[kept], provenance.origins],
            np.r_[np.where(was_test, NO_LABEL, plan.truth[kept]), truth],
            np.r_[old_splits, scored_splits].astype(np.int8),
            np.full(len(kept) + len(new), NO_FOLD, np.int8),
            has_pool=plan.has_pool,
        ),
    )
