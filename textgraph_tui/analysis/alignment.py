"""Which documents and which classes of two runs correspond."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.analysis.scored_run import ScoredRun
from textgraph_tui.classification.metrics import membership
from textgraph_tui.corpus.copies import connected
from textgraph_tui.corpus.encoded import NO_LABEL
from textgraph_tui.corpus.text.tokenizers import TOKENIZERS
from textgraph_tui.utils.arrays import Indices

_MIN_AGREEMENT = 0.8  # of a class's documents, or of all, that must have the corresponding label
_TEXTS_SAMPLED, _CHARACTERS_READ = 200, 5000
_MIN_CLOSER = 0.7  # of those texts; unrelated ones would be closer to their partner half the time


@dataclass(frozen=True)
class Alignment:
    """The correspondence between two runs. Each pair has the first run's, then the second's.

    Attributes:
        positions: The labelled documents that both have, of shape (2, documents).
        same_text: Whether each has the same text in both.
        classes: For each run's label names, the number of the common class that each falls in.
    """

    positions: Indices
    same_text: Indices
    classes: tuple[Indices, Indices]


def align(first: ScoredRun, second: ScoredRun) -> Alignment:
    """Match documents by id, and classes by the documents that have them.

    Documents whose texts differ, as a title does from a title and body, are matched only if there
    is evidence that the ids mean the same in both runs: any two files share their row numbers.
    """
    theirs = second.run.positions
    pairs = [(at, theirs[name]) for at, name in enumerate(first.corpus.ids) if name in theirs]
    positions = np.array(pairs, np.int64).reshape(-1, 2).T
    is_labelled = (first.truth[positions[0]] != NO_LABEL) & (second.truth[positions[1]] != NO_LABEL)
    positions = positions[:, is_labelled]
    same_text = np.ones(positions.shape[1], bool)
    if first.run.record.checksum != second.run.record.checksum:
        same_text[:] = [first.texts[a] == second.texts[b] for a, b in positions.T.tolist()]
    if not same_text.all() and not _same_documents(first, second, positions[:, ~same_text]):
        positions, same_text = positions[:, same_text], same_text[same_text]
    return Alignment(positions, same_text, _common_classes(first, second, positions))


def _same_documents(first: ScoredRun, second: ScoredRun, positions: Indices) -> bool:
    """Whether pairs of documents whose texts differ are still the same documents."""
    ours, theirs = first.truth[positions[0]], second.truth[positions[1]]
    requests = first.run.record.request, second.run.record.request
    is_one_table = (
        requests[0].data == requests[1].data
        and requests[0].reading.text_column != requests[1].reading.text_column
        and first.corpus.ids == second.corpus.ids
    )
    if is_one_table or not (_has_row_numbers(first) or _has_row_numbers(second)):
        agreeing = [
            first.answers[a] == second.answers[b] for a, b in zip(ours, theirs, strict=True)
        ]
        if np.mean(agreeing) >= _MIN_AGREEMENT:
            return True

    # Each text should share more words with its partner than with another of the partner's class.
    sample = np.unique(np.linspace(0, len(theirs) - 1, _TEXTS_SAMPLED).astype(int))
    sample = sample[np.argsort(theirs[sample], kind="stable")]
    own, partners = (
        [set(TOKENIZERS["unicode"].tokens(scored.texts[at][:_CHARACTERS_READ])) for at in side]
        for scored, side in zip((first, second), positions[:, sample], strict=True)
    )
    others = partners[1:] + partners[:1]
    closer = [
        _jaccard(words, partner) > (_jaccard(words, other) if len(own) > 1 else 0.5)
        for words, partner, other in zip(own, partners, others, strict=True)
    ]
    return bool(np.mean(closer) >= _MIN_CLOSER)


def _has_row_numbers(scored: ScoredRun) -> bool:
    ids = scored.corpus.ids
    return any(all(name == str(at) for at, name in enumerate(ids, start)) for start in (0, 1))


def _jaccard(first: set[str], second: set[str]) -> float:
    return len(first & second) / max(len(first | second), 1)


def _common_classes(
    first: ScoredRun, second: ScoredRun, positions: Indices
) -> tuple[Indices, Indices]:
    """Find the finest classes that both runs can express, after merges, splits and renames."""
    names = sorted({*first.corpus.label_names, *second.corpus.label_names})
    before, after = (
        membership(scored.answers, names)[scored.truth[side]]
        for scored, side in zip((first, second), positions, strict=True)
    )
    # A name is a node in each run: `label` in the first, and `count + label` in the second.
    count, forward, backward = len(names), _moved(before, after), _moved(after, before)
    unchanged = before.multiply(after).sum(axis=0) > 0
    kept = [at for at in range(count) if unchanged[at] or not (at in forward and at in backward)]
    edges = [(at, count + at) for at in kept]
    edges += [(old, count + new) for old, new in forward.items()]
    edges += [(old, count + new) for new, old in backward.items()]
    common = np.unique(connected(np.array(edges).T, 2 * count), return_inverse=True)[1]
    indices = {name: at for at, name in enumerate(names)}
    return (
        common[[indices[name] for name in first.corpus.label_names]],
        common[[count + indices[name] for name in second.corpus.label_names]],
    )


def _moved(before: csr_array, after: csr_array) -> dict[int, int]:
    """Map each label that nearly all its documents have exchanged for another to that other."""
    kept = before.multiply(after)
    lost, needed = before - kept, _MIN_AGREEMENT * before.sum(axis=0)
    gained, held = (lost.T @ (after - kept)).tocsr(), (lost.T @ after).tocsr()
    targets = gained.argmax(axis=1)
    return {
        old: int(targets[old])
        for old in np.flatnonzero(gained.sum(axis=1)).tolist()
        if held[old, targets[old]] >= needed[old]
    }
