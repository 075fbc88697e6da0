"""A run's curves and confusion matrix as pictures, through Matplotlib."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.analysis.history import History
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.events import LearnerAdded, Listener
from textgraph_tui.utils.display import counted, one_line
from textgraph_tui.utils.figures import figure_file

MAX_CLASSES = 60


def draw_curves(opened: OpenRun, path: Path, report: Listener) -> str:
    history = History.of(opened.run.folder)
    if history.learners and not history.has_curves:
        return _draw_learners(opened, history.learners, path, report)
    positions = range(1, len(history.epochs) + 1)
    with run_figure(opened, path, (10, 4), report) as figure:
        for axes, measure in zip(figure.subplots(1, 2), ("loss", "accuracy"), strict=True):
            for split in ("train", "validation"):
                values = [getattr(epoch, f"{split}_{measure}") for epoch in history.epochs]
                if None not in values:
                    marker = "." if len(values) < 40 else ""
                    axes.plot(positions, values, marker=marker, label=split)
            if history.best is not None:
                axes.axvline(history.best + 1, color="grey", linestyle=":", label="kept epoch")
            for stage, start in list(history.stage_starts.items())[1:]:
                axes.axvline(start + 0.5, color="black", linewidth=0.5, label=f"{stage} begins")
            axes.set(xlabel="epoch", ylabel=measure)
            axes.locator_params("x", integer=True, min_n_ticks=1)
        axes.legend()
    return f"the curves of {counted(len(positions), 'epoch')}"


def _draw_learners(
    opened: OpenRun, learners: list[LearnerAdded], path: Path, report: Listener
) -> str:
    names = [each.learner for each in learners]
    with run_figure(opened, path, (8, 5), report) as figure:
        axes = figure.subplots()
        axes.plot([each.accuracy for each in learners], marker="o", label="the blend so far")
        axes.plot([each.accuracy_alone for each in learners], "x", label="the learner alone")
        axes.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor")
        axes.set(ylabel="cross-validated accuracy")
        axes.legend()
    return f"the curve of {counted(len(learners), 'base learner')}"


def draw_confusions(opened: OpenRun, path: Path, report: Listener, split: str | None) -> str:
    found = opened.class_report(split)
    positions = {score.label: at for at, score in enumerate(found.classes[:MAX_CLASSES])}
    cells = [
        cell for cell in found.cells if cell.label in positions and cell.predicted in positions
    ]
    shares, texts = np.zeros((len(positions), len(positions))), {}
    shown = f"the {found.split} split's confusions"
    if len(positions) < len(found.classes):
        shown += f" among the {len(positions)} largest of {len(found.classes):,} classes"
    for cell in cells:
        at = positions[cell.label], positions[cell.predicted]
        shares[at], texts[at] = cell.share, str(cell.documents)
    titles = {"xlabel": "predicted", "ylabel": "label", "title": shown.capitalize()}
    legend = "share of the label's documents"
    draw_matrix(opened, path, report, list(positions), shares, texts, legend, **titles)
    return shown


def draw_matrix(
    opened: OpenRun,
    path: Path,
    report: Listener,
    classes: list[str],
    shares: NDArray[Any],
    texts: dict[tuple[int, int], str],
    legend: str,
    **titles: str,
) -> None:
    """Draw a heat map of `shares` (classes by classes), with `texts` in its cells."""
    side = 3.5 + 0.35 * len(classes)
    with run_figure(opened, path, (side + 1, side), report) as figure:
        axes = figure.subplots()
        for (row, column), text in texts.items():
            colour = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, text, color=colour, ha="center", va="center", size=8)
        picture = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        figure.colorbar(picture, label=legend, shrink=0.6)
        names = [one_line(label, 28) for label in classes]
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(names)), names)
        axes.set(**titles)


def run_figure(
    opened: OpenRun, path: Path, size: tuple[float, float], report: Listener
) -> AbstractContextManager[Any]:
    """A `figure_file` with the run's title."""
    record = opened.run.record
    return figure_file(path, f"{record.request.model} on {record.corpus}", size, report)
