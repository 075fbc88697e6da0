"""Warnings that name the flags which a model or a file format has no use for."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from textgraph_tui.config.options import Options
from textgraph_tui.config.settings import GRAPH_VECTORS, GraphSettings, ReadSettings

if TYPE_CHECKING:  # reading a corpus should not wait for every model's settings
    from textgraph_tui.config.request import TrainRequest

_WORD_EDGES = ("window", "counting", "min_pmi", "top_k")
_BM25 = ("k1", "b", "delta")
_DOCUMENT_EDGES = ("weighting", *_BM25)
_TEXT_FORMATS = ("csv", "json", "fasttext", "textgcn", "lines", "folder")
_FORMATS_THAT_USE = {
    "sheet": ("excel",),
    "header": ("csv", "excel", "json"),
    "delimiter": ("csv",),
    "quote": ("csv",),
    "texts_file": ("textgcn",),
    "encoding": _TEXT_FORMATS,
}


def ignored_by_model(request: "TrainRequest") -> Iterator[str]:
    """Warn of the graph and device flags that do not affect this model."""
    spec, graph = request.spec, request.graph
    derives_vectors = spec.uses_vectors and request.words.vectors == GRAPH_VECTORS
    if not (spec.transductive or spec.uses_word_edges or derives_vectors):
        yield from _graph_warning(graph, _WORD_EDGES, f"{spec.name} has no PMI word edges")
    if spec.transductive:
        yield from ignored_by_graph(graph)
    else:
        yield from _graph_warning(graph, _DOCUMENT_EDGES, f"{spec.name} has no document edges")
    if request.compute.device.startswith("cuda") and not request.uses_torch:
        yield from _warning(request.compute, ["device"], f"{spec.name} runs on the CPU")


def ignored_by_graph(graph: GraphSettings) -> Iterator[str]:
    """Warn of BM25+'s parameters under another weighting."""
    if graph.weighting != "bm25+":
        yield from _graph_warning(graph, _BM25, "the weighting is not bm25+")


def ignored_by_format(reading: ReadSettings, kind: str, name: str) -> Iterator[str]:
    """Warn of the flags for other formats.

    Args:
        reading: The flags.
        kind: One of the input formats, or "folder", or "rows" for a table in memory.
        name: The input's name.
    """
    unused = [field for field, kinds in _FORMATS_THAT_USE.items() if kind not in kinds]
    if kind in ("folder", "rows"):
        unused.append("input_format")
    form = "a folder" if kind == "folder" else kind
    yield from _warning(reading, unused, f"{name} is read as {form}")


def ignored_splitting(reading: ReadSettings) -> Iterator[str]:
    """Warn of a format of dates that has no column."""
    if not reading.time_column:
        yield from _warning(reading, ["date_format"], "there is no --time-column")


def _graph_warning(graph: GraphSettings, fields: Sequence[str], reason: str) -> Iterator[str]:
    """Warn of those among these graph flags that differ from their preset's values."""
    # A recorded run spells out its preset's values, which nobody chose.
    given, usual = graph.resolved(), GraphSettings(preset=graph.preset).resolved()
    chosen = [name for name in fields if getattr(given, name) != getattr(usual, name)]
    return _warning(graph, chosen, reason)


def _warning(settings: Options, fields: Sequence[str], reason: str) -> Iterator[str]:
    if flags := [each.flag for each, _ in settings.changed() if each.name in fields]:
        yield f"{', '.join(flags)} {'is' if len(flags) == 1 else 'are'} ignored: {reason}."
