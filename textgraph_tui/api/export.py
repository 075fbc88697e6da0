"""Where to look in a run: its findings, one class, and the map of its corpus."""

from pathlib import Path

from textgraph_tui.analysis import class_profile as profiles
from textgraph_tui.analysis import corpus_map as maps
from textgraph_tui.analysis.classes import class_report
from textgraph_tui.analysis.findings import Finding
from textgraph_tui.analysis.findings import findings as findings_of
from textgraph_tui.analysis.scored_run import Review
from textgraph_tui.analysis.terms import TermIndex
from textgraph_tui.api.inputs import RunLike, StrPath, run_path
from textgraph_tui.config.settings import ThreadSettings
from textgraph_tui.events import warn_of_notices
from textgraph_tui.runs.outputs import check_output, input_files
from textgraph_tui.runs.run import Run
from textgraph_tui.utils.paths import user_path


def findings(run: RunLike) -> list[Finding]:
    """Find a run's confused pairs, similar errors, suspect labels, weak slices and shortcuts.

    Args:
        run: A classifier, a run's folder, or its name in `textgraph runs`.

    Returns:
        The findings of the app's overview, each with the ids of the documents that show it.
    """
    return findings_of(Review(run_path(run)))


def class_profile(run: RunLike, label: str, split: str | None = None) -> profiles.ClassProfile:
    """Describe one class.

    Args:
        run: A classifier, a run's folder, or its name in `textgraph runs`.
        label: The class.
        split: The split to score. By default test, or else validation.

    Returns:
        Its scores, top words, typical training documents and rivals.
    """
    review = Review(run_path(run))
    return profiles.class_profile(
        review, TermIndex(review.corpus), class_report(review, split), label
    )


def export_report(run: RunLike, path: StrPath, *, force: bool = False) -> None:
    """Write a self-contained HTML report with a run's overview, map and errors.

    Args:
        run: A classifier, a run's folder, or its name in `textgraph runs`.
        path: The file to write.
        force: Replace even what cannot be made again, as `--force` does.
    """
    from textgraph_tui.exports.report import write_report  # Jinja is slow to import

    review, file = Review(run_path(run)), user_path(Path(path))
    check_output(file, input_files(review.run.record.request), force=force)
    write_report(review, file, warn_of_notices)


def corpus_map(run: RunLike, *, threads: int | None = None) -> maps.CorpusMap:
    """Lay out a run's documents with t-SNE, or read the layout that the run has kept.

    Args:
        run: A classifier, a run's folder, or its name in `textgraph runs`.
        threads: CPU threads. By default, all.

    Returns:
        A point for each document, in input order, and the named regions.
    """
    return maps.corpus_map(Run(run_path(run)), ThreadSettings(threads).thread_count)
