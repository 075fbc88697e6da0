"""A run's overview, map and errors as one HTML file, with no script and no outside resource."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from itertools import groupby
from pathlib import Path

import jinja2
import numpy as np

from textgraph_tui.analysis.colorings import ERROR, NO_CATEGORY, coloring
from textgraph_tui.analysis.explain import Explanation
from textgraph_tui.analysis.findings import findings
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.analysis.scored_run import ScoredDocument
from textgraph_tui.config.settings import ThreadSettings
from textgraph_tui.events import Listener, Progress
from textgraph_tui.utils.display import counted, one_line, percent, printable
from textgraph_tui.utils.files import atomic_write
from textgraph_tui.utils.palette import category_color

_MAX_POINTS = 12_000
_MAX_ERRORS = 1000
_EXPLAINED = 30  # a model without exact contributions makes a pass for each word
_TEXT_LENGTH = 700
_TOOLTIP_LENGTH = 100
_MAP_SIZE = np.array([960, 640])


@dataclass(frozen=True)
class _Error:
    document: ScoredDocument
    pieces: list[tuple[str, float]]  # the text, cut where its shading changes from -1 to 1
    explanation: Explanation | None


@dataclass(frozen=True)
class _Point:
    x: float
    y: float
    label: int
    outcome: int
    tooltip: str


def write_report(opened: OpenRun, path: Path, report: Listener) -> str:
    """Write the report, and return what it holds, in words. It quotes the run's texts."""
    classes, labels = opened.class_report(), coloring(opened, "label")
    layout = opened.corpus_map(ThreadSettings().thread_count, report)
    errors = list(_errors(opened, report))
    # Every value is escaped, and has its control characters made visible.
    environment = jinja2.Environment(
        autoescape=True,
        finalize=lambda value: printable(value) if isinstance(value, str) else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": percent, "one_line": one_line, "counted": counted}
    source = files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    page = environment.from_string(source).render(
        opened=opened,
        record=opened.run.record,
        scores=opened.score_lines(),
        findings=findings(opened, report=report),
        classes=classes,
        pairs=classes.pairs,
        errors=errors,
        size=_MAP_SIZE.tolist(),
        points=list(_points(opened, layout.points * _MAP_SIZE, labels.codes.tolist())),
        regions=[each for each in layout.regions if each.level == 0],
        legend=[
            (code, labels.categories[code], category_color(code, False), category_color(code, True))
            for code in np.unique(labels.codes[labels.codes != NO_CATEGORY]).tolist()
        ],
    )
    with atomic_write(path) as file:
        file.write(page.encode())
    return f"the overview, the map and {counted(len(errors), 'error')}"


def _points(opened: OpenRun, points: np.ndarray, labels: list[int]) -> Iterator[_Point]:
    """The map's points: a random sample, with the errors last so that they are drawn on top."""
    outcomes = coloring(opened, ERROR).codes
    sample = np.random.default_rng(0).permutation(len(points))[:_MAX_POINTS]
    for at in sample[np.argsort(outcomes[sample], kind="stable")].tolist():
        document, (x, y) = opened.document(at), points[at].round(1).tolist()
        heading = document.label or "unlabelled"
        if document.is_mistake:
            heading += f" → {document.predicted}"
        text = one_line(opened.texts[at], _TOOLTIP_LENGTH)
        yield _Point(x, y, labels[at], int(outcomes[at]), f"{one_line(heading, 130)}\n{text}")


def _errors(opened: OpenRun, report: Listener) -> Iterator[_Error]:
    positions = opened.mistakes()[:_MAX_ERRORS].tolist()
    for number, position in enumerate(positions):
        document, explanation = opened.document(position), None
        if number < _EXPLAINED:
            report(Progress("Explaining the errors", number / _EXPLAINED))
            attribution = opened.attribution(position)
            explanation = attribution.contrast(attribution.foil(opened.given(position)))
        text = one_line(opened.text(position), _TEXT_LENGTH)
        yield _Error(document, _shaded(opened, text, explanation), explanation)


def _shaded(opened: OpenRun, text: str, explanation: Explanation | None) -> list[tuple[str, float]]:
    if explanation is None:
        return [(text, 0)]
    largest = max(map(abs, explanation.words.values()), default=0) or 1
    strengths = [0.0] * len(text)
    for token, start, end in opened.corpus.vocabulary.tokenizer.spans(text):
        strength = round(explanation.words.get(token, 0) / largest, 1)
        strengths[start:end] = (max(each, strength, key=abs) for each in strengths[start:end])
    runs = groupby(zip(text, strengths, strict=True), key=lambda pair: pair[1])
    return [("".join(letter for letter, _ in run), strength) for strength, run in runs]
