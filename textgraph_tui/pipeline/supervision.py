"""What --classes and --links mean for a run."""

from collections.abc import Sequence

from scipy.sparse import csr_array

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import SupervisionSettings
from textgraph_tui.corpus.class_lists import read_class_list
from textgraph_tui.corpus.documents import Document, label_counts
from textgraph_tui.corpus.links import read_links
from textgraph_tui.events import Listener
from textgraph_tui.utils.paths import user_path


def resolve_supervision(request: TrainRequest) -> SupervisionSettings:
    """With absolute paths, so that the run can be trained again from any folder."""
    names = request.supervision.classes, request.supervision.links
    return SupervisionSettings(*(name and str(user_path(name).absolute()) for name in names))


def listed_classes(request: TrainRequest, documents: Sequence[Document]) -> dict[str, str]:
    """The classes of --classes with their descriptions, spelled as the documents' labels are."""
    if not (name := request.supervision.classes):
        return {}
    return read_class_list(name, label_counts(documents), request.reading.encoding).descriptions


def document_links(
    request: TrainRequest, documents: Sequence[Document], report: Listener
) -> csr_array | None:
    """The weights of --links, documents by documents."""
    if not (name := request.supervision.links):
        return None
    positions = {document.id: position for position, document in enumerate(documents)}
    return read_links(name, positions, encoding=request.reading.encoding, report=report)
