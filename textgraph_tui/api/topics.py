"""Finding a corpus's topics. docs/labelling.md has an example."""

from textgraph_tui.api.inputs import Data, StrPath, labelling_request
from textgraph_tui.config.settings import ComputeSettings, ReadSettings
from textgraph_tui.events import Listener, warn_of_notices
from textgraph_tui.labelling.topics import Topic, topics_of_corpus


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
