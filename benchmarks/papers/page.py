"""The tables and the figure of docs/results.md. The prose around them is left as it is."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np

from benchmarks.papers.records import Record, unpacked
from benchmarks.papers.tables import PAIRS, TABLES, Cell
from textgraph_tui.classification.metrics import student_95
from textgraph_tui.events import silent
from textgraph_tui.utils.display import duration
from textgraph_tui.utils.figures import figure_file

PAGE = Path(__file__).parents[2] / "docs" / "results.md"

_BLOCK = re.compile(r"(<!-- table: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)
_TITLES = {"ohsumed": "Ohsumed", "snippets": "Snippets"}
_FEW_SEEDS = {1: "¹", 2: "²"}


def with_tables(page: str, cells: Sequence[Cell]) -> str:
    """The page, with each block between `<!-- table: NAME -->` and `<!-- end -->` made anew."""
    tables = {name: partial(_matrix, cells, name, _accuracy) for name in TABLES}
    tables["cost"] = partial(_matrix, cells, "models", _cost)
    tables["gains"] = partial(_gains, cells)
    return _BLOCK.sub(lambda found: f"{found[1]}\n{tables[found[2]]()}\n\n{found[3]}", page)


def _matrix(cells: Sequence[Cell], table: str, text: Callable[[Cell], str]) -> str:
    """Rows by corpora. The rows with no result are only named."""
    corpora = TABLES[table].corpora
    lines, empty = _header(corpora), []
    for name, row in _by_row(cells, table).items():
        if any(cell.aggregate() for cell in row):
            lines.append(_line(f"`{name}`", *map(text, row)))
        else:
            empty.append(f"`{name}`")
    matrix = "\n".join(lines) if lines[2:] else ""
    return "\n\n".join(filter(None, [matrix, f"Not run: {', '.join(empty)}." if empty else ""]))


def _gains(cells: Sequence[Cell]) -> str:
    corpora, lines = TABLES["encoders"].corpora, []
    trials = defaultdict(dict, {(each.row.name, each.corpus): each.trials for each in cells})
    for row, baseline in PAIRS:
        gains = [_gain(trials[row, corpus], trials[baseline, corpus]) for corpus in corpora]
        if set(gains) != {"–"}:
            lines.append(_line(f"`{row}` − `{baseline}`", *gains))
    return "\n".join([*_header(corpora), *lines]) if lines else "No pair has been run."


def _header(corpora: Sequence[str]) -> list[str]:
    return [_line("", *map(_title, corpora)), "|---|" + "---:|" * len(corpora)]


def _gain(trials: Mapping[int, Record], baseline: Mapping[int, Record]) -> str:
    """In points, with the 95% interval of a paired t-test. It is bold if that leaves out zero.

    Each test document's gain is its mean over the seeds that both cells have.
    """
    if not (seeds := trials.keys() & baseline.keys()):
        return "–"
    ours, theirs = (
        np.mean([unpacked(each[seed].correct) for seed in seeds], axis=0)
        for each in (trials, baseline)
    )
    gains = 100 * (ours - theirs)
    margin = student_95(len(gains) - 1) * gains.std(ddof=1) / np.sqrt(len(gains))
    text = f"{gains.mean():+.2f}{_FEW_SEEDS.get(len(seeds), '')} ±{margin:.2f}".replace("-", "−")
    return f"**{text}**" if abs(gains.mean()) > margin else text


def _by_row(cells: Sequence[Cell], table: str) -> dict[str, list[Cell]]:
    rows = groupby((cell for cell in cells if cell.table == table), lambda cell: cell.row.name)
    return {name: list(row) for name, row in rows}


def _line(*texts: str) -> str:
    return f"| {' | '.join(texts)} |"


def _title(corpus: str) -> str:
    return _TITLES.get(corpus, corpus.upper())


def _accuracy(cell: Cell) -> str:
    text = "–"
    if result := cell.aggregate():
        text = f"{100 * result.mean:.2f}{_FEW_SEEDS.get(result.seeds, '')}"
        text += "" if result.spread is None else f" ±{100 * result.spread:.2f}"
    if cell.published:
        rerun = f"; {cell.rerun}" if cell.rerun else ""
        text += f" ({cell.published}{'†' * (cell.corpus in cell.row.unconfirmed)}{rerun})"
    return text


def _cost(cell: Cell) -> str:
    if not (result := cell.cost()):
        return "–"
    return f"{duration(result.seconds)}, {result.peak_memory / 1e9:.1f} GB"


def draw(cells: Sequence[Cell], path: Path) -> None:
    """The first table, with a panel for each corpus."""
    rows, corpora = _by_row(cells, "models"), TABLES["models"].corpora
    title = "Test accuracy (%): ours ● with its spread, and the published figure ×"
    with figure_file(path, title, (11, 5), silent) as figure:
        panels = figure.subplots(1, len(corpora), sharey=True)
        for axes, column in zip(panels, zip(*rows.values(), strict=True), strict=True):
            for at, cell in enumerate(column):
                if result := cell.aggregate():
                    spread = 100 * (result.spread or 0)
                    axes.errorbar(100 * result.mean, at, xerr=spread, fmt="o", color="C0", ms=4)
                if cell.published:
                    axes.plot(cell.published, at, "x", color="C3", ms=5)
            axes.set_title(_title(column[0].corpus))
            axes.grid(axis="y", alpha=0.3)
        panels[0].set_yticks(range(len(rows)), list(rows))
        panels[0].invert_yaxis()
