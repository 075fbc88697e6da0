"""Few-label tasks cut from the corpora, and each method's score on one. Scores are kept on disk."""

import io
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.common import corpus_path, results_folder
from benchmarks.default_model import calibration_error
from textgraph_tui.analysis.open_run import OpenRun
from textgraph_tui.classification.labels import Label
from textgraph_tui.cli import main
from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.config.settings import (
    DEFAULT_ENCODER,
    ComputeSettings,
    GraphSettings,
    ReadSettings,
)
from textgraph_tui.corpus.documents import Document, Split
from textgraph_tui.corpus.source import Source
from textgraph_tui.nn.encoder.embeddings import FrozenEncoder
from textgraph_tui.stages import Context
from textgraph_tui.utils.files import write_json

Result = dict[str, Any]


@dataclass(frozen=True)
class Task:
    """A corpus with all but a few of its training labels removed.

    Attributes:
        per_class: With 0, the classes are given by name.
        draw: Seeds the choice of labels. None takes the published 5 or 10 shots.
        pool: The most unlabelled documents.
        numbered: Replace the class names by numbers.
    """

    corpus: str
    per_class: int
    draw: int | None = 0
    encoder: bool = True
    links: bool = False
    pool: int | None = None
    numbered: bool = False

    def documents(self) -> list[Document]:
        documents, random = read_corpus(self.corpus), np.random.default_rng(self.draw or 0)
        shuffled = [documents[at] for at in random.permutation(len(documents))]
        training = [each for each in shuffled if each.split is Split.TRAIN]
        labelled = set()
        for name in class_names(self.corpus):
            members = [each for each in training if each.label == name]
            if self.draw is None:
                members.sort(key=lambda each: int(each.columns.get("shot") or len(documents)))
            labelled |= {each.id for each in members[: self.per_class]}
        rest = [each.id for each in documents if each.split is Split.TRAIN]
        # One order for all draws, so that their pools share their embeddings.
        rest = [
            each for each in np.random.default_rng(1000).permutation(rest) if each not in labelled
        ]
        hidden = set(rest[: self.pool])
        kept = labelled | hidden | {each.id for each in documents if each.split is Split.TEST}
        return [
            Document(
                each.id,
                each.text,
                None if each.id in hidden else self.name_of(each.label),
                each.split,
            )
            for each in documents
            if each.id in kept
        ]

    def name_of(self, label: Label | None) -> str:
        return str(class_names(self.corpus).index(str(label)) if self.numbered else label)

    def split(self, split: Split) -> tuple[list[str], list[str]]:
        """The texts and labels of a split's labelled documents."""
        chosen = [each for each in self.documents() if each.split is split and each.label]
        return [each.text for each in chosen], [str(each.label) for each in chosen]

    def arguments(self, folder: Path) -> list[str | Path]:
        """Write the task's files into `folder`, and give the arguments of `train`."""
        documents, data = self.documents(), folder / "task.jsonl"
        data.write_bytes(b"".join(each.json_line() for each in documents))
        arguments: list[str | Path] = [data, "--inductive"]
        if not self.per_class:
            names = sorted({str(each.label) for each in documents if each.label})
            (folder / "classes.txt").write_text("\n".join(names))
            arguments += ["--classes", folder / "classes.txt"]
        if self.links:
            arguments += ["--links", corpus_path(self.corpus).with_name(f"{self.corpus}-links.tsv")]
        return [*arguments, "--encoder", DEFAULT_ENCODER] if self.encoder else arguments


def result_path(method: Callable[[Task], Result], task: Task) -> Path:
    name = "-".join(map(str, vars(task).values()))
    return results_folder() / "few-labels" / f"{method.__name__}-{name}.json"


def kept(method: Callable[[Task], Result], task: Task) -> Result:
    """The method's result, computed only once."""
    path = result_path(method, task)
    if not path.exists():
        write_json(path, method(task))
    return dict(json.loads(path.read_bytes()))


def textgraph(task: Task) -> Result:
    """The command line with no setting, in this process so that torch is imported once."""
    with TemporaryDirectory() as name, redirect_stdout(io.StringIO()) as printed:
        run = Path(name, "run")
        arguments = ["textgraph", "train", *task.arguments(Path(name)), "-o", run, "--json"]
        with patch("sys.argv", list(map(str, arguments))), suppress(SystemExit):
            main()
        output = json.loads(printed.getvalue())
        return {
            "accuracy": output["test"]["accuracy"],
            "pool_accuracy": _pool_accuracy(task, OpenRun(run)),
            "estimate": output["validation"],
            "calibration_error": calibration_error(run),
        }


def _pool_accuracy(task: Task, opened: OpenRun) -> float:
    """Against the labels that were removed. This is what cross-validation estimates."""
    labels = {each.id: task.name_of(each.label) for each in read_corpus(task.corpus)}
    documents = map(opened.document, opened.corpus.members(Split.UNLABELLED).tolist())
    return float(np.mean([each.predicted == labels[each.id] for each in documents]))


def logistic_regression(task: Task) -> Result:
    """On the encoder's embeddings, or else on TF-IDF of words, bigrams and character 4-grams."""
    from sklearn.linear_model import LogisticRegression

    training = tuple(each.text for each in task.documents() if each.split is Split.TRAIN)
    features: Callable[[list[str]], Any] = _embeddings() if task.encoder else _tf_idf(training)
    (texts, labels), (test_texts, test_labels) = task.split(Split.TRAIN), task.split(Split.TEST)
    model = LogisticRegression(C=100, max_iter=1000).fit(features(texts), labels)
    return {"accuracy": model.score(features(test_texts), test_labels)}


def setfit(task: Task) -> Result:
    """The setfit package, with the paper's 20 pairs of each kind for each text, and one epoch."""
    # The repository's datasets/ would hide Hugging Face's package of that name.
    root = Path(__file__).parents[1]
    with patch("sys.path", [each for each in sys.path if Path(each).absolute() != root]):
        datasets, library = import_module("datasets"), import_module("setfit")
    (texts, labels), (test_texts, test_labels) = task.split(Split.TRAIN), task.split(Split.TEST)
    model = library.SetFitModel.from_pretrained(DEFAULT_ENCODER)
    with TemporaryDirectory() as folder:
        arguments = library.TrainingArguments(
            folder, num_iterations=20, save_strategy="no", report_to="none"
        )
        examples = datasets.Dataset.from_dict({"text": texts, "label": labels})
        library.Trainer(model, arguments, examples).train()
    return {"accuracy": float(np.mean(np.asarray(model.predict(test_texts)) == test_labels))}


def embed_file(path: Path) -> None:
    """Put the embeddings of a file's texts in the cache."""
    _embeddings()([each.text for each in Source(str(path), ReadSettings())])


@cache
def read_corpus(corpus: str) -> list[Document]:
    """Its documents. If it has no splits, every fifth is for testing."""
    documents = Source(str(corpus_path(corpus)), ReadSettings()).read()
    return [
        each._replace(split=Split.TRAIN if at % 5 else Split.TEST) if each.split is None else each
        for at, each in enumerate(documents)
    ]


@cache
def class_names(corpus: str) -> list[str]:
    return sorted({str(each.label) for each in read_corpus(corpus)})


@lru_cache(maxsize=1)
def _tf_idf(texts: tuple[str, ...]) -> Any:
    """Fitting it takes longer than the regression, and a corpus's draws share it."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_union

    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=2)
    grams = TfidfVectorizer(analyzer="char_wb", ngram_range=(4, 4), sublinear_tf=True)
    return make_union(words, grams).fit(texts).transform


@cache
def _embeddings() -> FrozenEncoder:
    context = Context(0, GraphSettings(), 0, "cpu", ComputeSettings().thread_count)
    return FrozenEncoder.pretrained(DEFAULT_ENCODER, GraphLinearSettings(), context)
