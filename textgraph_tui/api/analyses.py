"""Questions about a trained run. Each answer is a dataclass, or a list that a data frame takes."""

from dataclasses import dataclass

from textgraph_tui.analysis import findings as finding
from textgraph_tui.analysis.class_profile import ClassProfile
from textgraph_tui.analysis.classes import ClassScore, Confusion
from textgraph_tui.analysis.corpus_map import CorpusMap
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.analysis.query import Query, Slicing
from textgraph_tui.analysis.scored_run import ScoredDocument
from textgraph_tui.analysis.slices import Slice, slice_scores
from textgraph_tui.analysis.suspects import Suspect
from textgraph_tui.api.inputs import RunLike, open_run
from textgraph_tui.config.settings import ThreadSettings
from textgraph_tui.events import Listener, silent
from textgraph_tui.utils.arrays import Indices


@dataclass(frozen=True)
class ListedDocument(ScoredDocument):
    """A document's true and predicted label, with its text."""

    text: str


def findings(run: RunLike) -> list[finding.Finding]:
    """List what to look at first in a run, each with the ids of the documents that show it."""
    return finding.findings(open_run(run))


def documents(run: RunLike, query: Query | None = None) -> list[ListedDocument]:
    """Search, filter and sort a run's documents. A `Query` has the flags of the command."""
    opened = open_run(run)
    return _listed(opened, opened.search.find(query or Query()))


def mistakes(run: RunLike, split: str | None = None) -> list[ListedDocument]:
    """List a run's errors, the most confident first, as `textgraph errors` does.

    Args:
        run: A run's folder or name, or the classifier that `train` or `load` returned.
        split: "test", "validation" or "train". By default, the first of these that is scored.
    """
    opened = open_run(run)
    return _listed(opened, opened.mistakes(split))


def _listed(opened: OpenRun, positions: Indices) -> list[ListedDocument]:
    return [
        ListedDocument(**vars(opened.document(at)), text=opened.text(at))
        for at in positions.tolist()
    ]


def class_scores(
    run: RunLike, split: str | None = None, *, level: int | None = None
) -> list[ClassScore]:
    """Return each class's precision, recall and F1, the largest first.

    `level` folds labels that are paths into so many steps. The other arguments are `mistakes`'s.
    """
    return list(open_run(run).class_report(split, level).classes)


def confusions(
    run: RunLike, split: str | None = None, *, level: int | None = None
) -> list[Confusion]:
    """Return the confusion matrix's errors, the largest first. Arguments as `class_scores`."""
    return open_run(run).class_report(split, level).confusions


def class_profile(run: RunLike, label: str, split: str | None = None) -> ClassProfile:
    """Describe a class by its scores on a split, top words, typical documents and confusions."""
    return open_run(run).class_profile(label, split)


def suspects(run: RunLike, *, report: Listener = silent) -> list[Suspect]:
    """List the labels that cross-validation disputes, as `textgraph suspects --all` does.

    The most doubtful come first. `report` is called with the cross-validation's progress.
    """
    return open_run(run).suspects(report).listed(weak=True)


def corpus_map(run: RunLike, *, threads: int | None = None) -> CorpusMap:
    """Lay out a run's documents with t-SNE, or read the layout that the run has kept."""
    return open_run(run).corpus_map(ThreadSettings(threads).thread_count)


def slices(
    run: RunLike,
    by: str,
    split: str | None = None,
    *,
    period: str | None = None,
    bins: int | None = None,
    each_value: bool = False,
    date_format: str | None = None,
) -> list[Slice]:
    """Score each value of a column, as `textgraph slices` does.

    Args:
        run: As for `mistakes`.
        by: One of the corpus's other columns, or "label", "predicted" or "length".
        split: As for `mistakes`.
        period: For dates: "day", "week", "month", "quarter" or "year". By default, by their span.
        bins: For numbers: how many quantile bins. By default 5, if there are many values.
        each_value: Make a slice of every value, even of dates and numbers.
        date_format: The dates' `strptime` format, if they are ambiguous.

    Returns:
        The slices, the least accurate first.
    """
    return slice_scores(open_run(run), by, split, Slicing(period, bins, each_value, date_format))
