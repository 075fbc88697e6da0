"""Labels from a language model. docs/labelling.md has an example."""

from textgraph_tui.api.inputs import Data, StrPath, as_path, labelling_request
from textgraph_tui.config.settings import ComputeSettings, ReadSettings
from textgraph_tui.events import Listener, Notice, warn_of_notices
from textgraph_tui.labelling.llm import DEFAULT_TIMEOUT
from textgraph_tui.labelling.llm.job import LlmAnswers, label_with_llm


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
