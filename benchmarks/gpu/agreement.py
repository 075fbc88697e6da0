"""One model trained on CUDA, and how far a CPU reload's probabilities are from the GPU's.

Its arguments are MODEL CORPUS ENCODER THREADS.
"""

import json
import sys
import tempfile
import traceback
from collections import Counter
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.gpu.stand_ins import adjacent_word_parser, has_wordnet, simulate_if_asked
from textgraph_tui.api.inputs import named_inputs
from textgraph_tui.config.catalog import MODELS
from textgraph_tui.config.hyperparameters import BertSettings, MinibatchSettings
from textgraph_tui.config.options import Value
from textgraph_tui.config.request import TrainRequest
from textgraph_tui.config.settings import ComputeSettings, ReadSettings
from textgraph_tui.corpus.documents import Split
from textgraph_tui.corpus.resources.spacy_models import folder_of
from textgraph_tui.corpus.source import Source
from textgraph_tui.errors import describe
from textgraph_tui.pipeline.train import train
from textgraph_tui.runs.classifier import Classifier
from textgraph_tui.runs.record import Status
from textgraph_tui.runs.run import Run

TOLERANCE = 1e-3
_COMPARED_TEXTS = 200
_FEW_DOCUMENTS = 601


@dataclass
class Agreement:
    passed: bool = False
    device: str | None = None
    accuracy: float | None = None
    # The largest in any probability, on the corpus and on three of its classes.
    difference: float | None = None
    three_class_difference: float | None = None
    notes: list[str] = field(default_factory=list)


def check_model(name: str, data: str, encoder: str, threads: int, folder: Path) -> Agreement:
    spec, settings, result = MODELS[name], _few_epochs(name), Agreement()
    if hasattr(spec.settings, "twins") and not has_wordnet():
        settings["twins"] = False
    result.notes += [f"{key}={value}" for key, value in settings.items()]
    parser = getattr(spec.settings(), "parser", None)
    if lacks_parser := bool(parser and folder_of(parser) is None):
        result.notes.append("adjacent words in place of a parse")

    def trained(corpus: str, run: Path) -> Run:
        inputs = named_inputs(encoder=encoder if spec.takes_encoder else None)
        compute = ComputeSettings(threads, "cuda")
        request = TrainRequest.of(corpus, compute, *inputs, model=name, settings=settings)
        with adjacent_word_parser() if lacks_parser else nullcontext():
            if train(request, run)[1].status is Status.STOPPED:
                raise KeyboardInterrupt
        return Run(run)

    try:
        few = trained(_three_classes(data, folder), folder / "three-classes")
        result.three_class_difference = _largest_difference(few, threads)
        run = trained(data, folder / "whole")
        result.device = run.record.device
        result.accuracy = run.record.test.accuracy if run.record.test else None
        result.difference = _largest_difference(run, threads)
        result.passed = all(
            each <= TOLERANCE for each in (result.difference, result.three_class_difference)
        )
    except Exception as error:
        traceback.print_exc()
        result.notes.append(describe(error))
    return result


def _three_classes(data: str, folder: Path) -> str:
    """Write an odd number of the three largest classes' documents, and give the file's name.

    A matrix of logits then has rows of 12 bytes, and slices that no vector load is aligned with.
    """
    documents = Source(data, ReadSettings()).read()
    largest = dict(Counter(each.label for each in documents).most_common(3))
    kept = [each for each in documents if each.label in largest]
    kept = kept[:: max(1, len(kept) // _FEW_DOCUMENTS)][:_FEW_DOCUMENTS]
    if len(kept) % 2 == 0:
        kept.pop()
    rows = (
        {"text": each.text, "label": each.label, "split": "train" if number % 5 else "test"}
        for number, each in enumerate(kept)
    )
    path = folder / "three-classes.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def _few_epochs(name: str) -> dict[str, Value]:
    """Enough to reach every stage. The full-batch models are quick, and keep their defaults."""
    kind = MODELS[name].settings
    if issubclass(kind, BertSettings):
        return {key: 1 for key in ("epochs", "joint_epochs") if hasattr(kind, key)}
    return {"epochs": 3} if issubclass(kind, MinibatchSettings) else {}


def _largest_difference(run: Run, threads: int) -> float:
    texts = [*run.corpus.texts(run.corpus.members(Split.TEST)[:_COMPARED_TEXTS]), ""]
    on_gpu, on_cpu = (
        Classifier(run, ComputeSettings(threads, device)).probabilities(texts)
        for device in ("cuda", "cpu")
    )
    return float(np.abs(on_gpu - on_cpu).max())


if __name__ == "__main__":
    simulate_if_asked()
    model, corpus, encoder, threads = sys.argv[1:5]
    with tempfile.TemporaryDirectory() as temporary:
        agreement = check_model(model, corpus, encoder, int(threads), Path(temporary))
    print(json.dumps(asdict(agreement)))
