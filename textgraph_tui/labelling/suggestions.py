"""The unlabelled documents that are most worth labelling, for a corpus or a run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal, Self

import numpy as np

from textgraph_tui.analysis.corrections import (
    corrected_documents,
    labels_of_run,
    write_corrected_links,
)
from textgraph_tui.classification.labels import Label, names_in, shown
from textgraph_tui.config.catalog import DEFAULT_MODEL
from textgraph_tui.config.labelling import LabellingRequest
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.known.manifests import known_corpora
from textgraph_tui.corpus.origins import LabelOrigin, Origin, with_origin
from textgraph_tui.corpus.readers.records import Rows
from textgraph_tui.corpus.source import Source
from textgraph_tui.corpus.writers import check_suffix, write_documents
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Notice, silent
from textgraph_tui.labelling.annotations import Annotations, can_have_answers
from textgraph_tui.labelling.estimate import QUESTIONS_PER_RANDOM_TEXT
from textgraph_tui.labelling.hunting import FEW_REMAIN, Hunt
from textgraph_tui.labelling.learner import ActiveLearner
from textgraph_tui.labelling.pool import Pool, PoolLabels
from textgraph_tui.pipeline.supervision import listed_classes
from textgraph_tui.runs.folders import is_run, runs_folder
from textgraph_tui.runs.marks import Marks
from textgraph_tui.runs.outputs import StoredLabels, check_output, input_files, remember_table
from textgraph_tui.runs.run import Run
from textgraph_tui.utils.display import listing, quoted
from textgraph_tui.utils.paths import user_path

Reason = Literal["useful", "doubtful", "random", "hunted", "skipped", "undone"]


@dataclass(frozen=True)
class Suggestion:
    """A document to label. It has no prediction before any class is known.

    In a hunt for a class, the prediction is that class, however improbable.
    """

    id: str
    text: str
    predicted: str | None
    probability: float | None
    reason: Reason = "useful"
    predicted_labels: tuple[str, ...] = ()  # what `predicted` joins, in a multi-label corpus

    @classmethod
    def of(
        cls,
        document: Document,
        label: Label | None,
        probabilities: Mapping[str, float | None],
        reason: Reason = "useful",
    ) -> Self:
        """A set of labels has the probability that every class is decided rightly."""
        if label is None or not probabilities:
            return cls(document.id, document.plain_text, None, None, reason)
        if isinstance(label, str):
            probability = probabilities[label]
        else:
            known = {name: each for name, each in probabilities.items() if each is not None}
            chances = [each if name in label else 1 - each for name, each in known.items()]
            probability = math.prod(chances) if chances else None
        names = names_in(label)
        return cls(document.id, document.plain_text, shown(label), probability, reason, names)


def names_run(name: str) -> bool:
    """Whether an argument that may be DATA or RUN is a run. A corpus of the same name wins."""
    if user_path(name).exists():
        return is_run(user_path(name))
    if name.lower() in known_corpora() or not can_have_answers(name):
        return False
    if not is_run(runs_folder() / name):
        raise InputError(
            f"There is no run or corpus at {name}. Give a file, a folder, "
            "or a name from `textgraph runs` or `textgraph datasets`."
        )
    return True


def suggest_documents(
    request: LabellingRequest,
    count: int,
    answers: Path | None = None,
    report: Listener = silent,
    rows: Rows | None = None,
    output: Path | None = None,
    only_random: bool = False,
    force: bool = False,
    label: str | None = None,
    like: str | None = None,
) -> list[Suggestion]:
    """Choose up to `count` unlabelled documents, the most useful first. Every fifth is random.

    Args:
        request: A corpus or a run, and how to build its document graph. A run brings its own
            predictions, marks and settings.
        count: At most this many.
        answers: The corpus's log of answers, if it is not the default one.
        report: Receives progress and warnings.
        rows: The documents, if they are in memory.
        output: A .csv or .jsonl file for the documents, with an empty label to fill in.
        only_random: Draw them all at random.
        force: Replace even what cannot be made again, as `--force` does.
        label, like: Hunt for this class, or for texts like this one. None is then random.
    """
    is_hunt = label is not None or like is not None
    if is_hunt and only_random:
        raise InputError("A hunt draws nothing at random. Drop --random, or --class and --like.")
    if count < 1:
        raise InputError(f"There cannot be {count} suggestions. Give 1 or more.")
    run = Run(request.data) if names_run(request.data) else None
    if output:
        check_suffix(output)
    stored: StoredLabels
    if run:
        pool, request = _pool_of_run(run, request.seed), _request_of_run(run, request, answers)
        labels, stored = pool.labels(), partial(labels_of_run, run)
    elif answers or can_have_answers(request.data):
        annotations = Annotations(request, answers, report, rows)
        pool, labels, request = annotations.pool, annotations.labels, annotations.request
        stored = annotations.stored_labels
    else:
        data = request.data if rows is None else rows
        source = Source(data, request.reading, report, classes=request.supervision.classes)
        pool = Pool.of(source, request.seed)
        labels = pool.labels(listed=listed_classes(request.for_training(), pool.documents))
        stored = partial(iter, pool.documents)
    if output:
        of_run = input_files(run.record.request) if run else ()
        given = replace(request, data=run.record.request.data) if run else request
        check_output(
            output,
            chain(input_files(given.for_training()), of_run),
            force=force,
            stored_labels=stored,
        )

    count = min(count, len(labels.undrawn))
    found = []
    if count:
        learner = ActiveLearner(pool, request, report, 0 if run else len(labels.classes))
        if is_hunt:
            found = _hunt(Hunt(learner, labels, label, like), pool, labels, count, report)
        else:
            found = _choose(learner, labels, run, count, only_random)
    if not found:
        report(Notice("No text outside the test split is left to label. An empty label marks one."))
    if output:
        write_documents(output, _rows_to_fill(pool, found))
        remember_table(output)
    return found


def _hunt(
    hunt: Hunt, pool: Pool, labels: PoolLabels, count: int, report: Listener
) -> list[Suggestion]:
    if hunt.label and labels.classes and hunt.label not in labels.classes:
        report(Notice(f"{quoted(hunt.label)} is a new class, beside {listing(labels.classes)}."))
    if hunt.few_remain:
        report(Notice(FEW_REMAIN))
    return [
        Suggestion.of(
            pool.document(node), hunt.label, {hunt.name: hunt.probability(node)}, "hunted"
        )
        for node in hunt.upcoming(labels, count)
    ]


def _choose(
    learner: ActiveLearner, labels: PoolLabels, run: Run | None, count: int, only_random: bool
) -> list[Suggestion]:
    pool = learner.pool
    # The turns go on from the labels so far, so that short lists get their random texts too.
    turns = labels.count + np.arange(1, count + 1)
    is_random = only_random | (turns % QUESTIONS_PER_RANDOM_TEXT == 0)
    drawn = labels.undrawn[: is_random.sum()].tolist()
    if run:
        positions = [run.positions[pool.document(node).id] for node in range(len(pool))]
        probabilities = guide = run.probabilities[positions]
        classes = run.corpus.label_names[: run.corpus.classes]
    else:
        probabilities = guide = learner.probabilities(labels)
        classes = labels.classes
        if labels.held_out.any() and not only_random:
            guide = learner.probabilities(labels, labels.held_out)
    # A run's own `suspects` reviews its labels.
    useful = learner.select(labels, guide, count - len(drawn), drawn=drawn, review=not run)

    suggestions = []
    for is_drawn in is_random:
        if nodes := drawn if is_drawn else useful:
            node = nodes.pop(0)
            row = dict(zip(classes, probabilities[node].tolist(), strict=True))
            reason: Reason = "random" if is_drawn and not pool.is_chosen[node] else "useful"
            if labels.by_model[node] and not is_drawn:
                reason = "doubtful"
            label = labels.proposal(row)
            suggestions.append(Suggestion.of(pool.document(node), label, row, reason))
    return suggestions


def _rows_to_fill(pool: Pool, suggestions: list[Suggestion]) -> list[Document]:
    """The rows as they were written. Beside any markup is its text, for whoever labels it."""
    nodes, rows = {pool.original(node).id: node for node in range(len(pool))}, []
    for each in suggestions:
        row = pool.original(nodes[each.id])._replace(label=None)
        if each.text != row.plain_text:
            row = row.with_columns({**row.columns, "visible_text": each.text})
        kind = Origin.RANDOM if each.reason == "random" else Origin.CHOSEN
        rows.append(with_origin(row, LabelOrigin(kind)))
    return rows


def _pool_of_run(run: Run, seed: int) -> Pool:
    marked, splits = Marks(run.folder).outcomes, run.corpus.splits
    # A run that was trained with --labels-per-class stores the labels that it hid.
    return Pool(
        [
            each._replace(label=None)
            if splits[run.positions[each.id]] == Split.UNLABELLED and each.id not in marked
            else each
            for each in corrected_documents(run)[0]
        ],
        seed,
        run.record.request.markup,
    )


def _request_of_run(run: Run, given: LabellingRequest, answers: Path | None) -> LabellingRequest:
    """The run's encoder and links, unless others are given."""
    if given.reading.changed() or given.supervision.classes or answers:
        raise InputError(
            f"{given.data} is a run, which has its own documents and classes. "
            "Drop --classes, --answers and the flags for reading a file."
        )
    own = run.record.request
    # Another model's encoder is fine-tuned, and no sentence encoder.
    encoder = (
        given.encoder if given.encoder.changed() or own.model != DEFAULT_MODEL else own.encoder
    )
    links = given.supervision.links or own.supervision.links
    if not given.supervision.links and links and not Path(links).exists():
        links = write_corrected_links(run)
    return replace(given, encoder=encoder, supervision=replace(given.supervision, links=links))
