"""Scoring a model on new data, and by how much it answers."""

from typing import overload

from textgraph_tui.analysis.class_coverage import class_curve
from textgraph_tui.analysis.coverage import coverage_curve
from textgraph_tui.analysis.evaluation import Evaluation
from textgraph_tui.api.inputs import (
    Data,
    RunLike,
    StrPath,
    as_model,
    as_path,
    name_or_rows,
    open_run,
)
from textgraph_tui.classification.abstention import OperatingPoint
from textgraph_tui.classification.recall import ClassPoint
from textgraph_tui.config.prediction import AbstentionSettings
from textgraph_tui.config.settings import ClusterSettings, ReadSettings
from textgraph_tui.deployment import evaluate as evaluating
from textgraph_tui.events import Listener, Notice, warn_of_notices
from textgraph_tui.runs.classifier import StoredModel


@overload
def coverage(run: RunLike, split: str | None = None) -> list[OperatingPoint]: ...
@overload
def coverage(run: RunLike, split: str | None = None, *, label: str) -> list[ClassPoint]: ...
def coverage(
    run: RunLike, split: str | None = None, *, label: str | None = None
) -> list[OperatingPoint] | list[ClassPoint]:
    """Measure the accuracy and coverage of abstaining below each of up to 100 thresholds.

    Args:
        run: A classifier, a run's folder, or its name in `textgraph runs`.
        split: By default, the first of test, validation and train that is scored.
        label: Measure this class's precision and recall instead, as `--class` does.
    """
    if label is None:
        return coverage_curve(open_run(run), split).points()
    points, caveat = class_curve(open_run(run), label, split)
    if caveat:
        warn_of_notices(Notice(caveat))
    return points


def evaluate(
    model: StoredModel | StrPath,
    data: Data,
    *,
    reading: ReadSettings | None = None,
    split: str | None = None,
    abstention: AbstentionSettings | None = None,
    cluster: ClusterSettings | None = None,
    output: StrPath | None = None,
    report: Listener = warn_of_notices,
) -> Evaluation:
    """Score a model on new data, and test that data for drift.

    Args:
        model: A loaded model, or what `load` takes.
        data: A file, a folder of classes or of shards, or the documents or texts themselves.
        reading: The format, encoding and columns, where they are not to be found automatically.
        split: Use only the rows of this split, such as "test".
        abstention: When to give no label. The scores are then over the documents answered.
        cluster: The Dask cluster that shares out a folder of shards.
        output: A new folder, in which to save a run that has these documents as its test split.
        report: Called with each event. By default, notices become warnings.
    """
    request = evaluating.EvaluateRequest(
        reading or ReadSettings(),
        abstention or AbstentionSettings(),
        split,
        cluster or ClusterSettings(),
    )
    return evaluating.evaluate(
        as_model(model), name_or_rows(data), request, as_path(output), report
    )
