"""Two runs on the documents that both held out."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.analysis.review import Review
from textgraph_tui.errors import InputError
from textgraph_tui.labels.metrics import ClassCounts, membership
from textgraph_tui.labels.names import names_in
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.display import counted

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
    micro_f1: Estimate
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
    multi_label: bool  # then a document is right only if all its labels are

    def rows(self) -> list[tuple[str, str, str]]:
        """A title, and what each side has for it."""
        cells: dict[str, Callable[[Side], object]] = {
            "Run": lambda side: side.run,
            "Model": lambda side: f"{side.model}, {side.protocol}",
            "All right" if self.multi_label else "Accuracy": lambda side: side.accuracy,
            "Macro-F1": lambda side: side.macro_f1,
        }
        if self.multi_label:
            cells["Micro-F1"] = lambda side: side.micro_f1
        return [
            (title, str(cell(self.first)), str(cell(self.second))) for title, cell in cells.items()
        ]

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
    answers = sorted(set(map(names_in, first.answers + second.answers)))
    holds = membership(answers, names)

    def renumbered(review: Review, labels: Indices) -> Indices:
        numbers = {answer: number for number, answer in enumerate(answers)}
        return np.array([numbers[names_in(answer)] for answer in review.answers])[labels]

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
            *_bootstrap_f1(actual, mine, holds),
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
    p_value = _mcnemar_p_value(lost, won)
    difference = _paired_difference(lost, won, len(actual))
    multi_label = first.run.record.multi_label or second.run.record.multi_label
    return Comparison(
        split, len(actual), sides[0], sides[1], difference, p_value, notes, multi_label
    )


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


def _mcnemar_p_value(lost: int, won: int) -> float:
    """The exact, two-sided test, on the documents that only one of the runs got right."""
    from scipy.stats import binomtest  # slow to import

    return float(binomtest(won, lost + won).pvalue) if lost + won else 1.0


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


def _bootstrap_f1(
    actual: Indices, predicted: Indices, holds: csr_array
) -> tuple[Estimate, Estimate]:
    """Macro and micro. `holds` is the answers by their labels."""
    # Resampling documents only changes how often each pair of answers occurs, so that is drawn.
    cells, sizes = np.unique(np.stack([actual, predicted]), axis=1, return_counts=True)
    draws = np.random.default_rng(0).multinomial(len(actual), sizes / len(actual), _RESAMPLES)
    had, given = holds[cells[0]], holds[cells[1]]
    tallies = (np.vstack([sizes, draws]) @ each for each in (had, given, had.multiply(given)))
    counts = list(map(ClassCounts, *tallies))

    def estimate(scores: list[float]) -> Estimate:
        return Estimate(scores[0], *np.quantile(scores[1:], [0.025, 0.975]).tolist())

    return estimate([each.macro_f1 for each in counts]), estimate(
        [each.micro_f1 for each in counts]
    )
