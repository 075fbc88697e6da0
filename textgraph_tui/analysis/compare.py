"""A paired comparison of two runs, on the same held-out documents and the same labels."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.analysis.alignment import Alignment, align
from textgraph_tui.analysis.scored_run import ScoredRun
from textgraph_tui.classification.labels import names_in
from textgraph_tui.classification.metrics import Z_95, Estimate, Weights
from textgraph_tui.config.request import differences
from textgraph_tui.corpus.documents import Split
from textgraph_tui.errors import InputError
from textgraph_tui.training.scores import CROSS_VALIDATION, Score, are_correct
from textgraph_tui.utils.arrays import Indices
from textgraph_tui.utils.display import counted, listing


@dataclass(frozen=True)
class Side:
    """One run's scores on the compared documents.

    Attributes:
        right_alone: The ids of the documents that only this run predicts correctly.
        right_alone_by_class: How many of those have each class, by the second run's labels.
        settings: Its settings, where they differ from the other run's.
    """

    run: str
    model: str
    protocol: str
    accuracy: Estimate
    macro_f1: Estimate
    micro_f1: Estimate
    right_alone: list[str]
    right_alone_by_class: dict[str, int]
    settings: str = ""


@dataclass(frozen=True)
class Comparison:
    """Two runs' scores, and a paired test of their accuracy (subset accuracy, if multi-label).

    Attributes:
        difference: The second's accuracy less the first's.
        p_value: Of McNemar's exact, two-sided test.
        notes: How the runs' documents, texts, labels and classes differ.
    """

    split: str
    documents: int
    first: Side
    second: Side
    difference: Estimate
    p_value: float
    notes: list[str]
    multi_label: bool

    def rows(self) -> list[tuple[str, str, str]]:
        """Return each row of a table: its title, and the first and the second run's values."""
        cells: dict[str, Callable[[Side], object]] = {
            "Run": lambda side: side.run,
            "Model": lambda side: f"{side.model}, {side.protocol}",
            "Subset accuracy" if self.multi_label else "Accuracy": lambda side: side.accuracy,
            "Macro-F1": lambda side: side.macro_f1,
        }
        if self.multi_label:
            cells["Micro-F1"] = lambda side: side.micro_f1
        if self.first.settings or self.second.settings:
            cells["Settings"] = lambda side: side.settings or "–"
        return [
            (title, str(cell(self.first)), str(cell(self.second))) for title, cell in cells.items()
        ]

    @property
    def conclusion(self) -> str:
        """The test's result, in a sentence."""
        gap = self.difference
        better = "The second run" if gap.value > 0 else "The first run"
        finding = f"{better} is better" if self.p_value < 0.05 else "The gap could be chance"
        return (
            f"{finding}: {100 * gap.value:+.2f} points for the second "
            f"({100 * gap.low:+.2f} to {100 * gap.high:+.2f}), McNemar p = {self.p_value:.2g}."
        )


def compare(first: ScoredRun, second: ScoredRun) -> Comparison:
    """Score both runs on the documents that both held out, in the classes that both can express.

    Where a document's true labels differ, the second run's count. A correction changes none.

    Raises:
        InputError: If the runs have no held-out document in common.
    """
    runs, alignment = (first, second), align(first, second)
    splits, shared = _held_out_by_both(runs, alignment)
    split = splits[1]
    positions = alignment.positions[:, shared]
    count = max(each.max() for each in alignment.classes) + 1

    def indicators(side: int, answers: Indices) -> csr_array:
        classes = alignment.classes[side]
        rows = np.arange(len(classes))
        merging = csr_array((np.ones_like(rows), (rows, classes)), (len(rows), count))
        return (runs[side].membership[answers[positions[side]]] @ merging).sign()

    actual = indicators(1, second.truth)
    predicted = indicators(0, first.predicted), indicators(1, second.predicted)
    correct = [are_correct(actual, each) for each in predicted]
    units = min(
        (scored.corpus.sampling_units(at) for scored, at in zip(runs, positions, strict=True)),
        key=lambda each: len(np.unique(each)),
    )
    sample = second.sample(split)
    weights = sample.weights[np.searchsorted(sample.positions, positions[1])]
    settings = differences([scored.run.record.request for scored in runs])

    def side(number: int) -> Side:
        run, own = runs[number].run, correct[number]
        score = Score.of(actual, predicted[number], multi_label=True, groups=units, weights=weights)
        assert score.macro_f1_interval and score.micro_f1_interval and score.micro_f1 is not None
        alone = positions[1, own & ~correct[1 - number]]
        return Side(
            run.name,
            run.record.request.model,
            run.record.scores[splits[number]].protocol,
            Estimate(score.accuracy, *score.interval),
            Estimate(score.macro_f1, *score.macro_f1_interval),
            Estimate(score.micro_f1, *score.micro_f1_interval),
            second.ids(alone),
            dict(Counter(name for at in alone for name in names_in(second.given(at)))),
            settings[number],
        )

    notes = [*_document_notes(runs, alignment, splits, shared), *_class_notes(runs, alignment)]
    if changed := int(((indicators(0, first.truth) != actual).sum(axis=1) > 0).sum()):
        notes.append(
            f"{counted(changed, 'label differs', 'labels differ')}: the second run's are used."
        )
    difference, p_value = _paired_test(correct[0], correct[1], units, weights)
    multi_label = first.run.record.multi_label or second.run.record.multi_label
    return Comparison(split, len(units), side(0), side(1), difference, p_value, notes, multi_label)


def _held_out_by_both(
    runs: tuple[ScoredRun, ScoredRun], alignment: Alignment
) -> tuple[tuple[str, str], Indices]:
    """Each run's split, and the positions in the alignment of the documents that are in both.

    It is test if both runs scored it, else validation. But a run that was cross-validated has held
    every label out, and so is set beside the other's headline.
    """
    first, second = runs
    scores = first.run.record.scores, second.run.record.scores
    pairs = [(split, split) for split in first.scored_splits]
    headlines = first.scored_splits[0], second.scored_splits[0]
    if any(score.protocol == CROSS_VALIDATION for each in scores for score in each.values()):
        pairs.insert(0, headlines)
    for splits in pairs:
        if all(split in each for split, each in zip(splits, scores, strict=True)):
            ours, theirs = (
                np.isin(positions, scored.sample(split).positions)
                for scored, positions, split in zip(runs, alignment.positions, splits, strict=True)
            )
            if len(shared := np.flatnonzero(ours & theirs)):
                return splits, shared
    raise InputError(
        f"{first.run.name} and {second.run.name} have no held-out document in common. "
        + (
            second.run.record.no_score
            or first.run.record.no_score
            or "Compare runs on one corpus, trained with the same --seed."
        )
    )


def _document_notes(
    runs: tuple[ScoredRun, ScoredRun],
    alignment: Alignment,
    splits: tuple[str, str],
    shared: Indices,
) -> Iterator[str]:
    if len(shared) < max(len(each.sample(split)) for each, split in zip(runs, splits, strict=True)):
        names = " and ".join(dict.fromkeys(splits))
        yield f"Their {names} splits differ: only the documents in both are compared."
    if changed := int((~alignment.same_text[shared]).sum()):
        yield f"{counted(changed, 'text differs', 'texts differ')}: documents are matched by id."
    trained = [int((scored.corpus.splits < Split.TEST).sum()) for scored in runs]
    if abs(trained[0] - trained[1]) > 0.01 * max(trained):
        yield f"The first learnt from {trained[0]:,} labels, and the second from {trained[1]:,}."
    leaked = [
        int(scored.corpus.is_leaked(positions).sum())
        for scored, positions in zip(runs, alignment.positions[:, shared], strict=True)
    ]
    if leaked[0] != leaked[1] and all(scored.corpus.copies is not None for scored in runs):
        yield (
            f"The first trained on a copy or near-copy of {leaked[0]:,} of these documents, and "
            f"the second of {leaked[1]:,}."
        )


def _class_notes(runs: tuple[ScoredRun, ScoredRun], alignment: Alignment) -> Iterator[str]:
    members: dict[int, tuple[list[str], list[str]]] = {}
    for side, scored in enumerate(runs):
        for name, common in zip(scored.corpus.label_names, alignment.classes[side], strict=True):
            members.setdefault(common, ([], []))[side].append(name)
    changed = [each for each in members.values() if all(each) and each[0] != each[1]]
    if changed:
        pairs = (f"{' + '.join(ours)} = {' + '.join(theirs)}" for ours, theirs in changed)
        listed = listing(pairs, 6, length=200)
        yield f"Classes that were merged or renamed count as one in both runs: {listed}."
    for side, title in enumerate(("first", "second")):
        if own := [name for each in members.values() if not each[1 - side] for name in each[side]]:
            yield f"Classes that only the {title} run has: {listing(own, 6)}."


def _paired_test(
    first: NDArray[np.bool_], second: NDArray[np.bool_], units: Indices, weights: Weights
) -> tuple[Estimate, float]:
    """The difference in accuracy, and McNemar's p-value, from which documents each got right."""
    gains = (second.astype(np.int64) - first) * weights / weights.mean()
    # Copies win or lose together, and weights vary, so the counts are divided by the design effect.
    effect = max(np.square(np.bincount(units, gains)).sum() / max(np.abs(gains).sum(), 1), 1)
    lost, won = -gains[gains < 0].sum() / effect, gains[gains > 0].sum() / effect
    # Agresti and Min's interval: Wald's, with a half added to each cell of the paired table.
    size = len(gains) / effect + 2
    centre = (won - lost) / size
    margin = Z_95 * math.sqrt(lost + won + 1 - (won - lost) ** 2 / size) / size
    low, high = np.clip([centre - margin, centre + margin], -1, 1).tolist()
    return Estimate(float(gains.mean()), low, high), _mcnemar_p_value(round(lost), round(won))


def _mcnemar_p_value(lost: int, won: int) -> float:
    """The exact, two-sided test on the discordant pairs."""
    from scipy.stats import binomtest  # slow to import

    return float(binomtest(won, lost + won).pvalue) if lost + won else 1.0
