"""Starting with few labels or none. docs/labelling.md has examples."""

from textgraph_tui.api.inputs import Data, StrPath, as_path, labelling_request
from textgraph_tui.config.settings import ComputeSettings, ReadSettings
from textgraph_tui.events import Listener, Notice, warn_of_notices
from textgraph_tui.labelling.llm import DEFAULT_TIMEOUT
from textgraph_tui.labelling.llm.job import LlmAnswers, label_with_llm
from textgraph_tui.labelling.session import LabellingSession
from textgraph_tui.labelling.suggestions import Suggestion, suggest_documents
from textgraph_tui.labelling.topics import Topic, topics_of_corpus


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


def topics(
    data: Data,
    count: int | None = None,
    *,
    encoder: StrPath | None = None,
    links: StrPath | None = None,
    reading: ReadSettings | None = None,
    compute: ComputeSettings | None = None,
    seed: int = 0,
    report: Listener = warn_of_notices,
) -> list[Topic]:
    """Cluster the document graph, as `textgraph topics` does.

    Args:
        data: A file, a folder or a known corpus; or documents, or just their texts.
        count: How many topics. Default: chosen from the graph.
        encoder: A sentence encoder's name or folder. Without one, nothing is downloaded.
        links: A file with two document ids a line.
        reading: How to read a file.
        compute: Threads and device.
        seed: Seeds the graph and the clustering.
        report: Called with progress and warnings.

    Returns:
        The topics, largest first, and then topic "0" if there are non-answers such as "n/a".
        Every document is in the `ids` of one.
    """
    request, rows = labelling_request(data, reading, encoder, None, links, compute, seed)
    return topics_of_corpus(request, count, report, rows)


def llm_label(
    data: Data,
    count: int,
    *,
    url: str,
    llm: str,
    classes: StrPath | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    encoder: StrPath | None = None,
    links: StrPath | None = None,
    answers: StrPath | None = None,
    reading: ReadSettings | None = None,
    compute: ComputeSettings | None = None,
    seed: int = 0,
    report: Listener = warn_of_notices,
) -> LlmAnswers:
    """Ask a language model about the most useful texts, as `textgraph llm-label` does.

    The key, if one is needed, is in OPENAI_API_KEY. `label` opens the answers.

    Args:
        data: A file, a folder or a known corpus; or documents or texts, which need `answers`.
        count: How many texts, with those that this model was asked about before.
        url: An OpenAI-compatible address, such as "http://localhost:8080/v1".
        llm: The model to ask there.
        classes: The file of classes to choose from. Default: that of the earlier answers.
        timeout: Seconds to wait for a reply.
        report: Called with progress and warnings, and first with how many calls will be made.
        encoder, links, answers, reading, compute, seed: As for `suggest`.

    Returns:
        How many calls were made, and what came of them.
    """

    def announce(plan: str) -> None:
        report(Notice(plan))

    request, rows = labelling_request(data, reading, encoder, classes, links, compute, seed)
    return label_with_llm(
        request, url, llm, count, timeout, as_path(answers), announce, report, rows
    )
