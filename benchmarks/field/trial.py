"""One situation played once: what textgraph printed, and what its model gets on fresh rows."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import textgraph_tui as tg
from benchmarks.field.corpora import Rows, corpus, shuffled, unlabelled
from benchmarks.field.plain import plain_predictions
from benchmarks.field.situations import SITUATIONS, Ending, User
from textgraph_tui.classification.labels import Label, names_in
from textgraph_tui.events import silent

PRECISION = 0.95
_WATCHED = 500  # fresh rows in a check for drift


@dataclass(frozen=True)
class Figure:
    """A measure on the fresh rows, and what was printed for it, if anything was."""

    fresh: float
    printed: float | None = None
    interval: tuple[float, float] | None = None

    @property
    def is_held(self) -> bool:
        return self.interval is not None and self.interval[0] <= self.fresh <= self.interval[1]


@dataclass(frozen=True)
class Trial:
    """The figures of one run.

    Attributes:
        probability: The mean probability of the fresh rows' predictions.
        precision: What `--precision` delivered. None if it was refused, or answered no row.
        coverage: The share of the rows that it answered.
        drift: Whether drift was found in fresh rows, without labels and with them, and in each
            foreign file.
        plain: Each plain way's accuracy and macro-F1.
        wanted: The share of the rows that were given the class "wanted".
        tripled: The macro-F1 with three times the labels, if that was played.
    """

    situation: str
    corpus: str
    seed: int
    accuracy: Figure
    macro_f1: Figure
    probability: float
    precision: float | None
    coverage: float
    drift: dict[str, bool | None]
    plain: dict[str, tuple[float, float]]
    wanted: float = 0.0
    tripled: float | None = None


def play(situation: str, name: str, seed: int, encoder: str | None = None) -> Trial:
    """Play a situation on one of its corpora."""
    with tempfile.TemporaryDirectory() as folder:
        user = User(shuffled(corpus(name), seed), seed, Path(folder), encoder)
        return measure(situation, name, seed, SITUATIONS[situation].play(name, user))


def with_tripled(trial: Trial, encoder: str | None = None) -> Trial:
    """The trial, with its situation played again on three times the labels."""
    with tempfile.TemporaryDirectory() as folder:
        user = User(shuffled(corpus(trial.corpus), trial.seed), trial.seed, Path(folder), encoder)
        ending = SITUATIONS[trial.situation].play(trial.corpus, user, factor=3)
        predictions = ending.run.predict([each.text for each in ending.fresh], novelty=False)
        return replace(trial, tripled=_scores(ending.fresh, [e.labels for e in predictions])[1])


def measure(situation: str, name: str, seed: int, ending: Ending) -> Trial:
    """Set what an ending's run or file says of itself beside the truth."""
    fresh, texts = ending.fresh, [each.text for each in ending.fresh]
    model = tg.load(ending.file) if ending.file else ending.run
    record = model.card.record if isinstance(model, tg.ExportedModel) else ending.run.run.record
    predictions = list(model.predict(texts, novelty=False))
    accuracy, macro_f1 = _scores(fresh, [each.labels for each in predictions])
    figures = Figure(accuracy), Figure(macro_f1)
    if score := record.test or record.validation:
        figures = (
            Figure(accuracy, score.accuracy, score.interval),
            Figure(macro_f1, score.macro_f1, score.macro_f1_interval),
        )
    answered = _answered(model, fresh, predictions)
    drift = {}
    files = {"fresh": fresh[:_WATCHED]} | ending.foreign
    files = {title: unlabelled(rows) for title, rows in files.items()}
    for title, rows in (files | {"fresh, with labels": fresh[-_WATCHED:]}).items():
        found = tg.evaluate(model, rows, report=silent).drift
        drift[title] = found.detected if found else None
    plain = plain_predictions(ending.run, texts)
    return Trial(
        situation,
        name,
        seed,
        *figures,
        probability=fmean(each.probability for each in predictions),
        precision=fmean(answered) if answered else None,
        coverage=len(answered) / len(fresh),
        drift=drift,
        plain={way: _scores(fresh, labels) for way, labels in plain.items()},
        wanted=fmean("wanted" in names_in(each.labels) for each in predictions),
    )


def _scores(rows: Rows, predicted: Sequence[Label]) -> tuple[float, float]:
    """Accuracy and macro-F1 by scikit-learn, so that our own metrics are under test too."""
    sets = [names_in(each.label) for each in rows] + list(map(names_in, predicted))
    indicators = MultiLabelBinarizer().fit_transform(sets)
    actual, given = indicators[: len(rows)], indicators[len(rows) :]
    accuracy = float((actual == given).all(axis=1).mean())
    return accuracy, float(f1_score(actual, given, average="macro"))


def _answered(model: tg.FittedModel, rows: Rows, predictions: list[tg.Prediction]) -> list[bool]:
    """Whether each answer that `--precision` lets through is right."""
    try:
        rule = model.abstention(tg.AbstentionSettings(precision=PRECISION))
    except tg.InputError:
        return []
    return [
        set(prediction.labels) == set(names_in(row.label))
        for row, prediction in zip(rows, predictions, strict=True)
        if prediction.probability >= (rule.min_probability or 0)
    ]
