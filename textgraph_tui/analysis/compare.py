"""Two runs on the documents that both held out."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr

from textgraph_tui.analysis.review import Review
from textgraph_tui.corpus.tokens import Indices
from textgraph_tui.display import counted
from textgraph_tui.errors import InputError
from textgraph_tui.scores import ClassCounts

_Z = 1.959964  # 95% of a normal distribution lies within this many deviations
_RESAMPLES = 1000


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2%} ({self.low:.1%} to {self.high:.1%})"


@dataclass(frozen=True)
class Side:
    run: str
    model: str
    protocol: str
    accuracy: Estimate
    macro_f1: Estimate
    right_alone: list[str]  # ids


@dataclass(frozen=True)
class Comparison:
    split: str
    documents: int
    first: Side
    second: Side
    difference: Estimate  # in accuracy, the second less the first
    p_value: float
    notes: list[str]

    @property
    def conclusion(self) -> str:
        gap = self.difference
        better = "The second run" if gap.value > 0 else "The first run"
        finding = f"{better} is better" if self.p_value < 0.05 else "The gap could be chance"
        return (
            f"{finding}: {100 * gap.value:+.2f} points for the second "
            f"({100 * gap.low:+.1f} to {100 * gap.high:+.1f}), McNemar p = {self.p_value:.2g}."
        )


def compare(first: Review, second: Review) -> Comparison:
    """Both are judged by the second's labels, which after a correction are the newer."""
    split = next(name for name in first.scored_splits if name in second.scored_splits)
    ours, theirs = _shared(first, second, split)
    names = sorted({*first.corpus.label_names, *second.corpus.label_names})

    def renumbered(review: Review, labels: Indices) -> Indices:
        numbers = {name: number for number, name in enumerate(names)}
        return np.array([numbers[name] for name in review.corpus.label_names])[labels]

    actual = renumbered(second, second.labels[theirs])
    guesses = (
        renumbered(first, first.predicted[ours]),
        renumbered(second, second.predicted[theirs]),
    )
    sides = [
        Side(
            review.run.name,
            review.run.record.request.model,
            review.run.record.scores[split].protocol,
            _wilson(int((mine == actual).sum()), len(actual)),
            _bootstrap_macro_f1(actual, mine, len(names)),
            [second.corpus.ids[at] for at in theirs[(mine == actual) & (other != actual)]],
        )
        for review, (mine, other) in ((first, guesses), (second, guesses[::-1]))
    ]

    notes = []
    if len(ours) < max(len(first.labelled(split)), len(second.labelled(split))):
        notes.append(f"Their {split} splits differ: only the documents in both are compared.")
    if changed := int((renumbered(first, first.labels[ours]) != actual).sum()):
        notes.append(
            f"{counted(changed, 'label differs', 'labels differ')}: the second run's are used."
        )
    lost, won = (len(side.right_alone) for side in sides)
    p_value = min(1.0, 2 * float(bdtr(min(lost, won), lost + won, 0.5)))
    difference = _paired_difference(lost, won, len(actual))
    return Comparison(split, len(actual), sides[0], sides[1], difference, p_value, notes)


def _shared(first: Review, second: Review, split: str) -> tuple[Indices, Indices]:
    """Positions in each run of the held-out documents with the same id and text."""
    held_out = {second.corpus.ids[at]: at for at in second.labelled(split).tolist()}
    same_data = first.run.record.checksum == second.run.record.checksum
    pairs = [
        (ours, theirs)
        for ours in first.labelled(split).tolist()
        if (theirs := held_out.get(first.corpus.ids[ours])) is not None
        and (same_data or first.texts[ours] == second.texts[theirs])
    ]
    if not pairs or split not in first.run.record.scores:
        raise InputError(
            f"{first.run.name} and {second.run.name} have no held-out document in common. "
            "Compare runs on one corpus, trained with the same --seed."
        )
    return np.array(pairs)[:, 0], np.array(pairs)[:, 1]


def _wilson(right: int, total: int) -> Estimate:
    centre = (right + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * math.sqrt(right * (total - right) / total + _Z**2 / 4) / (total + _Z**2)
    return Estimate(right / total, max(0, centre - margin), min(1, centre + margin))


def _paired_difference(lost: int, won: int, total: int) -> Estimate:
    """Agresti and Min's interval: Wald's, with a half added to each cell of the paired table."""
    size = total + 2
    centre = (won - lost) / size
    margin = _Z * math.sqrt(lost + won + 1 - (won - lost) ** 2 / size) / size
    return Estimate((won - lost) / total, max(-1, centre - margin), min(1, centre + margin))


def _bootstrap_macro_f1(actual: Indices, predicted: Indices, labels: int) -> Estimate:
    # Resampling documents only changes the confusion matrix's counts, so those are drawn.
    cells, sizes = np.unique(np.stack([actual, predicted]), axis=1, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(actual), sizes / len(actual), _RESAMPLES)
    scores = [ClassCounts.of(cells[0], cells[1], labels, copies).macro_f1 for copies in draws]
    low, high = np.quantile(scores, [0.025, 0.975]).tolist()
    return Estimate(ClassCounts.of(actual, predicted, labels).macro_f1, low, high)
