"""Writing a run's model, corpus and other parts to files. Each `force` is as `--force`."""

from pathlib import Path

from textgraph_tui.analysis.corrections import Exported, export_corrected
from textgraph_tui.api.inputs import RunLike, StrPath, as_model, open_run
from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.deployment import model_export
from textgraph_tui.deployment.model_export import ModelExport
from textgraph_tui.events import Listener, warn_of_notices
from textgraph_tui.exports import run_parts
from textgraph_tui.utils.paths import user_path


def export_corpus(run: RunLike, path: StrPath, *, force: bool = False) -> Exported:
    """Write a run's corpus, with its marks applied, to a .csv or .jsonl file."""
    return export_corrected(open_run(run).run, user_path(Path(path)), force=force)


def export_run(
    run: RunLike,
    part: str,
    path: StrPath,
    *,
    split: str | None = None,
    document: str | None = None,
    force: bool = False,
    report: Listener = warn_of_notices,
) -> None:
    """Write a run's predictions, vectors or pictures. The arguments are `export-run`'s."""
    run_parts.export_run(open_run(run), part, user_path(Path(path)), split, report, document, force)


def export_report(run: RunLike, path: StrPath, *, force: bool = False) -> None:
    """Write a self-contained HTML report with a run's overview, map and errors."""
    export_run(run, "report", path, force=force)


def export_model(
    run: RunLike,
    path: StrPath,
    *,
    max_size: float | None = None,
    quantize_encoder: bool = False,
    abstention: AbstentionSettings | None = None,
    without_encoder: bool = False,
    force: bool = False,
    report: Listener = warn_of_notices,
) -> ModelExport:
    """Write a run's model to one safetensors file, which `load` opens.

    Args:
        run: A classifier, a run's folder, or its name in `textgraph runs`.
        path: The file to write.
        max_size: In megabytes. The default model is pruned until it fits.
        quantize_encoder: Hold the default model's encoder in eight bits.
        abstention: The operating point that the file keeps to, unless it is given another.
        without_encoder: Distil the run into a words-only model, and write that.
        force: Replace even what cannot be made again, as `--force` does.
        report: Called with each event. By default, notices become warnings.

    Returns:
        The file's size, and its model card with what compression cost.
    """
    return model_export.export_model(
        as_model(run),
        user_path(Path(path)),
        max_size,
        report,
        force,
        abstention,
        quantize_encoder,
        without_encoder,
    )
