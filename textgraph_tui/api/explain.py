"""Why a text got its label."""

from textgraph_tui.analysis.explain import Explanation, attribute_text
from textgraph_tui.analysis.inspection import Inspection, inspect_document, inspect_text
from textgraph_tui.analysis.label_sources import LabelSource
from textgraph_tui.analysis.neighborhood import NEIGHBORS, Neighbor
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.analysis.word_graph import WordProfile
from textgraph_tui.api.inputs import RunLike, StrPath, as_model, open_run
from textgraph_tui.errors import InputError
from textgraph_tui.training.fitted import FittedModel


def inspect(
    run: RunLike,
    id: str | None = None,
    *,
    text: str | None = None,
    label: str | None = None,
    against: str | None = None,
) -> Inspection:
    """Explain a prediction and find its neighbours, as `textgraph inspect` and `explain` do.

    Args:
        run: A run's folder or name, or the classifier that `train` or `load` returned.
        id: One of the run's documents. The result is then a `DocumentInspection`.
        text: Or else any text.
        label, against: As for `explain`.
    """
    _check_one_given(id, text)
    if text is not None:
        return inspect_text(as_model(run), text, against, label)
    return inspect_document(open_run(run), str(id), against, label)


def neighbors(
    run: RunLike, id: str | None = None, *, text: str | None = None, count: int = NEIGHBORS
) -> list[Neighbor]:
    """Find the `count` training documents most similar to a document or a text, by TF-IDF."""
    opened = open_run(run)
    return opened.neighbors(_document(opened, id, text), count)


def label_sources(
    run: RunLike, id: str | None = None, *, text: str | None = None
) -> list[LabelSource]:
    """Trace the prediction for a document or a text to the labelled documents behind it.

    The largest share comes first. There are none for a run that propagated no labels.
    """
    opened = open_run(run)
    return opened.label_sources(_document(opened, id, text))


def word(run: RunLike, word: str) -> WordProfile:
    """Describe a word of the run's vocabulary by its neighbours, classes and documents."""
    return open_run(run).word_graph.word_profile(word)


def _document(opened: OpenRun, id: str | None, text: str | None) -> int | str:
    _check_one_given(id, text)
    return opened.run.position_of(str(id)) if text is None else str(text)


def _check_one_given(id: str | None, text: str | None) -> None:
    if (id is None) == (text is None):
        raise InputError("Give either a document's id or text=, and not both.")


def explain(
    model: FittedModel | StrPath, text: str, *, label: str | None = None, against: str | None = None
) -> Explanation:
    """Split a text's score among its words.

    Args:
        model: A loaded model, or what `load` takes.
        text: Any text.
        label: The class to explain. By default, the most probable.
        against: Explain the gap to this class.
    """
    if not isinstance(text, str):
        raise InputError(f"explain takes one text, not a {type(text).__name__}.")
    return attribute_text(as_model(model), text).explain(against, label)
