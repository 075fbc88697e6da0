"""Starting with few labels or none. docs/labelling.md has examples."""

from textgraph_tui.api.inputs import Data, StrPath, as_path, labelling_request
from textgraph_tui.config.settings import ComputeSettings, ReadSettings
from textgraph_tui.events import Listener, warn_of_notices
from textgraph_tui.labelling.session import LabellingSession
from textgraph_tui.labelling.suggestions import Suggestion, suggest_documents


def suggest(
    data: Data,
    count: int = 20,
    *,
    label: str | None = None,
    like: str | None = None,
    encoder: StrPath | None = None,
    classes: StrPath | None = None,
    links: StrPath | None = None,
    answers: StrPath | None = None,
    random: bool = False,
    reading: ReadSettings | None = None,
    compute: ComputeSettings | None = None,
    seed: int = 0,
    report: Listener = warn_of_notices,
) -> list[Suggestion]:
    """Choose the unlabelled documents to label next, as `textgraph suggest` does.

    Args:
        data: What `topics` takes, or a run's folder or name.
        count: At most this many.
        label: Hunt for the likeliest texts of this class, as `--class` does.
        like: Hunt for texts like this one, or with these words.
        classes: A file with one class a line, then optionally a tab and a description.
        answers: A log of answers. Default: the one that `label` keeps for this file.
        random: Draw them all at random, which is the quickest way to a score.
        encoder, links, reading, compute, seed, report: As for `topics`.

    Returns:
        The documents, the most useful first. Every fifth has the `reason` "random", except in a
        hunt, which warns once few are likely to remain.
    """
    request, rows = labelling_request(data, reading, encoder, classes, links, compute, seed)
    return suggest_documents(
        request, count, as_path(answers), report, rows, only_random=random, label=label, like=like
    )


def label(
    data: Data,
    *,
    encoder: StrPath | None = None,
    classes: StrPath | None = None,
    links: StrPath | None = None,
    answers: StrPath | None = None,
    random: bool = False,
    reading: ReadSettings | None = None,
    compute: ComputeSettings | None = None,
    seed: int = 0,
    report: Listener = warn_of_notices,
) -> LabellingSession:
    """Open or resume the session that the labelling screen drives.

    The arguments are those of `suggest`. Documents in memory need `answers`. To hunt, call the
    session's `hunt`.
    """
    request, rows = labelling_request(data, reading, encoder, classes, links, compute, seed)
    session = LabellingSession(request, as_path(answers), report, rows)
    session.check_editable()
    session.only_random = random
    return session
