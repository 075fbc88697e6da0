"""A fitted model rebuilt from its stored parts, as a model file or a pickle holds them."""

from dataclasses import replace

from textgraph_tui.config.settings import ComputeSettings
from textgraph_tui.corpus.text.vocabulary import Vocabulary
from textgraph_tui.events import Report, warn_of_notices
from textgraph_tui.labels.spaces import MULTICLASS, MULTILABEL
from textgraph_tui.labels.thresholds import Thresholds
from textgraph_tui.nn.devices import choose_device
from textgraph_tui.runs.record import RunRecord
from textgraph_tui.training.fitted import FittedModel, restore_model
from textgraph_tui.utils.arrays import Arrays


class RestoredModel(FittedModel):
    """The model that `record` describes, with these weights, on the hardware of `compute`."""

    def __init__(
        self,
        record: RunRecord,
        words: list[str],
        classes: list[str],
        thresholds: Thresholds | None,
        weights: Arrays,
        compute: ComputeSettings,
        report: Report = warn_of_notices,
    ) -> None:
        request = replace(record.request, compute=compute)
        space = MULTILABEL if record.multi_label else MULTICLASS
        device = choose_device(request, report)
        model = restore_model(request, len(classes), space, device, weights)
        vocabulary = Vocabulary(words, request.graph.recipe)
        super().__init__(request, vocabulary, classes, thresholds, model)
