"""Writing one part of a run, such as its predictions, to a file of the right kind."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.corpus.writers import beside_columns
from textgraph_tui.errors import InputError
from textgraph_tui.events import Listener, Progress
from textgraph_tui.exports import paper_figures, pictures, vectors
from textgraph_tui.exports.report import write_report
from textgraph_tui.runs.outputs import check_output, input_files, remember_table
from textgraph_tui.utils import figures
from textgraph_tui.utils.csv_files import write_csv
from textgraph_tui.utils.display import counted, quoted


def export_run(
    opened: OpenRun,
    part: str,
    path: Path,
    split: str | None,
    report: Listener,
    document: str | None = None,
    force: bool = False,
) -> str:
    """Write one part of a run, and return what was written, in words."""
    parts: dict[str, tuple[Callable[[OpenRun, Path], str], tuple[str, ...]]] = {
        "predictions": (write_predictions, (".csv",)),
        "report": (partial(write_report, report=report), (".html", ".htm")),
        "word-vectors": (vectors.write_word_vectors, vectors.SUFFIXES),
        "document-vectors": (vectors.write_document_vectors, vectors.SUFFIXES),
        "curves": (partial(pictures.draw_curves, report=report), figures.SUFFIXES),
        "confusions": (
            partial(pictures.draw_confusions, report=report, split=split),
            figures.SUFFIXES,
        ),
        "vector-map": (partial(paper_figures.draw_vector_map, report=report), figures.SUFFIXES),
        "top-words": (paper_figures.write_top_words, (".csv",)),
        "attention": (
            partial(paper_figures.draw_attention, report=report, document=document),
            figures.SUFFIXES,
        ),
        "replacements": (partial(paper_figures.draw_replacements, report=report), figures.SUFFIXES),
    }
    if part not in parts:
        raise InputError(f"A run has no part {quoted(part)}. Choose from: {', '.join(parts)}.")
    write, suffixes = parts[part]
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path} must end in {' or '.join(suffixes)}, to say what to write.")
    if split and part != "confusions":
        raise InputError("--split is only for confusions. Drop it.")
    if document is not None and part != "attention":
        raise InputError("--document is only for attention. Drop it.")
    check_output(path, input_files(opened.run.record.request), force=force)
    report(Progress(f"Writing {path.name}"))
    written = write(opened, path)
    remember_table(path)
    return written


def write_predictions(opened: OpenRun, path: Path) -> str:
    """Write every document of a run, with each class's probability and its other columns."""
    classes = opened.corpus.class_names
    documents = opened.run.documents.all()

    def rows() -> Iterator[list[object]]:
        for position, text in enumerate(each.plain_text for each in documents):
            document = opened.document(position)
            answer = [document.id, document.split, document.label, document.predicted]
            is_right = None if document.label is None else not document.is_mistake
            shares = [round(share, 6) for share in opened.run.probabilities[position].tolist()]
            yield [*answer, round(document.probability, 6), is_right, text, *shares]

    header = ["id", "split", "label", "predicted", "probability", "correct", "text"]
    header += [f"p({name})" for name in classes]
    write_csv(path, *beside_columns(header, rows(), documents))
    return f"the predictions for {counted(len(documents), 'document')}"
