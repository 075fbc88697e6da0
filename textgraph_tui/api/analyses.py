"""Questions about a trained run. Each answer is a dataclass, or a list that a data frame takes."""

from dataclasses import asdict, dataclass

from textgraph_tui.analysis import compare as comparing
from textgraph_tui.analysis.classes import ClassScore, class_report
from textgraph_tui.analysis.label_sources import LabelSource, sources_for_document, sources_for_text
from textgraph_tui.analysis.query import Slicing
from textgraph_tui.analysis.scored_run import Review, Verdict
from textgraph_tui.analysis.slices import Slice, slice_scores
from textgraph_tui.analysis.suspects import Suspect, suspect_labels
from textgraph_tui.analysis.word_graph import NEIGHBORS, Neighbor, WordGraph
from textgraph_tui.api.inputs import RunLike, run_path
from textgraph_tui.api.train import as_model
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, silent


@dataclass(frozen=True)
class Mistake(Verdict):
    """A document whose predicted label is not its own, with its text."""

    text: str


def mistakes(run: RunLike, split: str | None = None) -> list[Mistake]:
    """List a run's errors, as `textgraph errors` does.

    Args:
        run: A run's folder or name, or the classifier that `train` or `load` returned.
        split: "test", "validation" or "train". By default, the first of these that is scored.

    Returns:
        The misclassified documents, the most confident first.
    """
    review = _review(run)
    positions = review.mistakes(split)
    return [
        Mistake(**asdict(review.verdict(at)), text=text)
        for at, text in zip(positions.tolist(), map(review.text, positions.tolist()), strict=True)
    ]


def class_scores(run: RunLike, split: str | None = None) -> list[ClassScore]:
    """Return each class's precision, recall and F1, the largest first. Arguments as `mistakes`."""
    return class_report(_review(run), split).classes


def suspects(run: RunLike, *, report: Listener = silent) -> list[Suspect]:
    """Find labels that may be wrong, by cross-validation, as `textgraph suspects` does.

    Args:
        run: As for `mistakes`.
        report: Called with the cross-validation's progress.

    Returns:
        The documents, those whose label is most doubtful first.
    """
    return suspect_labels(_review(run), report)


def neighbors(
    run: RunLike, id: str | None = None, *, text: str | None = None, count: int = NEIGHBORS
) -> list[Neighbor]:
    """Find the nearest training documents, by the cosine of their word weights.

    Args:
        run: As for `mistakes`.
        id: One of the run's documents.
        text: Or else any text.
        count: The most to return.

    Returns:
        The neighbours, the nearest first, with the words that they share.
    """
    _check_one_given(id, text)
    review = _review(run)
    if text is not None:
        tokens = review.corpus.vocabulary.encode(review.run.record.pipeline([text])).tokens
        return WordGraph(review).neighbors(tokens, None, count)
    position = review.run.position_of(str(id))
    return WordGraph(review).neighbors(review.tokens(position), position, count)


def label_sources(
    run: RunLike, id: str | None = None, *, text: str | None = None
) -> list[LabelSource]:
    """Trace a few-label model's prediction to labelled documents, as `textgraph inspect` does.

    Args:
        run, id, text: As for `neighbors`.

    Returns:
        The documents, the largest share first. There are none for a run that propagated no labels.
    """
    _check_one_given(id, text)
    classifier = as_model(run)
    opened = classifier.require_run("Tracing labels")
    if text is not None:
        return sources_for_text(classifier, text)
    return sources_for_document(classifier, opened.position_of(str(id)))


def _check_one_given(id: str | None, text: str | None) -> None:
    if (id is None) == (text is None):
        raise InputError("Give either a document's id or text=, and not both.")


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
    return slice_scores(_review(run), by, split, Slicing(period, bins, each_value, date_format))


def compare(first: RunLike, second: RunLike) -> comparing.Comparison:
    """Compare two runs with a paired test, as `textgraph compare` does.

    Args:
        first: The baseline run, as for `mistakes`.
        second: The other run, whose labels count where the two disagree.

    Returns:
        Both runs' scores on the documents that both held out, and what differs between them.
    """
    return comparing.compare(_review(first), _review(second))


def _review(run: RunLike) -> Review:
    return Review(run_path(run))
