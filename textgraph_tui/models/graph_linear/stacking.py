"""The stacking ensemble: its base learners, their cross-validation, and the final fit."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.events import Progress, Report
from textgraph_tui.labels.calibration import TemperatureScaling
from textgraph_tui.labels.spaces import Chosen, LabelSpace
from textgraph_tui.models.graph_linear.blend import Blend
from textgraph_tui.models.graph_linear.closed_form_learners import (
    complement_bayes,
    discriminant_analysis,
    label_propagation,
)
from textgraph_tui.models.graph_linear.scorer import ENCODER, Scorer
from textgraph_tui.models.graph_linear.svm_learners import (
    SUBWORDS,
    SvmSpec,
    TrainingFeatures,
    fit_svms,
)
from textgraph_tui.utils.arrays import Floats, Indices

Subset = NDArray[np.bool_]
# Cross-validation stops after the fold that brings it to this many documents.
_MAX_HELD_OUT = 7000
# With next to nothing held out, nothing has shown that the prior confidence is deserved.
_UNVALIDATED_SCALE = 0.15
_MIN_FOR_TEMPERATURE = 500


class BaseLearner(NamedTuple):
    method: SvmSpec | Callable[[TrainingFeatures, Floats], Scorer]
    prior_weight: float  # the prior mean of its stacking weight


_BY_RARE_PAIRS = "neighbours by rare pairs"
_ALL_VECTORS = {"words": 1.5, "opening": 1.5, ENCODER: 2}
_SUPERVISED = {
    "word vectors": BaseLearner(SvmSpec(("words",), _ALL_VECTORS, 0.4, ratio_power=0), 2.0),
    "word pairs": BaseLearner(SvmSpec(("words", "pairs"), {"words": 0.5}, 0.2, ratio_power=2), 0.2),
    "opening words": BaseLearner(SvmSpec(("opening",), {"opening": 0.5}, 1, ratio_power=1), 0.3),
    "word pieces": BaseLearner(SvmSpec((SUBWORDS,), {}, 1, ratio_power=1), 0.2),
    "naive Bayes": BaseLearner(complement_bayes, 0.1),
    "class centres": BaseLearner(discriminant_analysis, 0.3),
}
# These also learn from the supervised learners' pseudo-labels for the graph's other documents.
_SEMI_SUPERVISED = {
    "self-trained centres": BaseLearner(discriminant_analysis, 1.5),
    "neighbours by words": BaseLearner(partial(label_propagation, "words"), 0.3),
    _BY_RARE_PAIRS: BaseLearner(partial(label_propagation, "rare_pairs"), 0.1),
}


@dataclass(frozen=True)
class StackingWeights:
    """What cross-validation chose."""

    supervised: Blend  # of the supervised learners, which gives the pseudo-labels
    final: Blend
    importances: dict[str, float]  # each learner's share of the final blend
    temperature: TemperatureScaling

    def to_json(self) -> str:
        blends = {"guessing": self.supervised, "final": self.final}
        stored = {
            key: {"weights": blend.weights, "offset": blend.offset} for key, blend in blends.items()
        }
        temperature = {"scale": self.temperature.scale, "power": self.temperature.power}
        return json.dumps(stored | {"shares": self.importances, "tempering": temperature})

    @classmethod
    def from_json(cls, text: str) -> Self:
        stored = json.loads(text)
        supervised, final = (
            Blend(stored[key]["weights"], stored[key]["offset"]) for key in ("guessing", "final")
        )
        temperature = TemperatureScaling(stored["tempering"]["scale"], stored["tempering"]["power"])
        return cls(supervised, final, stored["shares"], temperature)


class StackingEnsemble:
    def __init__(
        self,
        features: TrainingFeatures,
        settings: GraphLinearSettings,
        label_space: LabelSpace,
        report: Report,
    ) -> None:
        self._features = replace(features, heartbeat=lambda: report(self._progress))
        self._label_space, self._report = label_space, report
        self._progress = Progress("Fitting")
        has_vectors = features.word_vectors.size or features.graph.embeddings.size

        def usable(learners: dict[str, BaseLearner]) -> dict[str, BaseLearner]:
            return {
                k: v
                for k, v in learners.items()
                if has_vectors or v.method is not discriminant_analysis
            }

        self._supervised = usable(_SUPERVISED)
        self._semi_supervised = usable(_SEMI_SUPERVISED) if settings.graph else {}
        if not features.graph.views.rare_pairs.nnz:
            self._semi_supervised.pop(_BY_RARE_PAIRS, None)
        # Without what they are named for, these two still read the words.
        self._titles = {} if has_vectors else {"word vectors": "words"}
        if not features.graph.views.pairs.nnz:
            self._titles["word pairs"] = "words by class ratio"

    def cross_validate(self, nodes: Indices, targets: Chosen) -> StackingWeights:
        """Fit the stacking weights. A held-out document stays in the graph, unlabelled."""
        subsets, graph = _folds(targets, self._features.seed), self._features.graph
        scores: list[dict[str, Floats]] = [{} for _ in subsets]
        for name in self._steps("Cross-validating", list(self._supervised)):
            fitted = self._fit_supervised(name, nodes, targets, subsets)
            for fold, scorer in zip(scores, fitted, strict=True):
                fold[name] = scorer(graph)
        # No learner can name a class that its fold left without a document.
        fair = [
            ~subset & ~targets[:, ~targets[subset].any(axis=0)].any(axis=1) for subset in subsets
        ]
        held_out_nodes, truth = (
            [nodes[rows] for rows in fair],
            np.vstack([targets[rows] for rows in fair]),
        )
        held_out, deviations = _held_out(scores, held_out_nodes)
        supervised = self._blend(held_out, truth, deviations)
        for fold, subset in zip(scores, subsets, strict=True):
            labels = self._label_matrix(nodes[subset], targets[subset], supervised(fold))
            for name in self._semi_supervised:
                self._features.heartbeat()
                fold[name] = self._fit_closed_form(self._semi_supervised[name], labels)(graph)
        held_out, deviations = _held_out(scores, held_out_nodes)
        final = self._blend(held_out, truth, deviations)

        sizes = {name: weight * deviations[name] for name, weight in final.weights.items()}
        total = sum(sizes.values()) or 1
        importances = {self._titles.get(name, name): size / total for name, size in sizes.items()}
        if self._label_space.is_multiple or len(truth) < _MIN_FOR_TEMPERATURE:
            return StackingWeights(supervised, final, importances, TemperatureScaling())
        return StackingWeights(
            supervised, final, importances, TemperatureScaling.fit(final(held_out), truth)
        )

    def fit(self, stacking: StackingWeights, nodes: Indices, targets: Chosen) -> Scorer:
        supervised, final = stacking.supervised, stacking.final
        transductive = [name for name in self._semi_supervised if name in final.weights]
        needed = final.weights | (supervised.weights if transductive else {})
        learners, everything = {}, [np.ones(len(nodes), bool)]
        for name in self._steps("Fitting", [name for name in self._supervised if name in needed]):
            (learners[name],) = self._fit_supervised(name, nodes, targets, everything)
        if transductive:
            scores = {name: learners[name](self._features.graph) for name in supervised.weights}
            labels = self._label_matrix(nodes, targets, supervised(scores))
            learners |= {
                name: self._fit_closed_form(self._semi_supervised[name], labels)
                for name in transductive
            }
        bias = np.full(targets.shape[1], final.offset, np.float32)
        return Scorer.weighted_sum(
            bias, ((weight, learners[name]) for name, weight in final.weights.items())
        )

    def _steps(self, task: str, names: list[str]) -> Iterator[str]:
        for number, name in enumerate(names):
            self._progress = Progress(f"{task}: {name}", number / len(names))
            self._report(self._progress)
            yield name

    def _fit_supervised(
        self, name: str, nodes: Indices, targets: Chosen, subsets: Sequence[Subset]
    ) -> Iterator[Scorer]:
        learner, features = self._supervised[name], self._features
        if isinstance(learner.method, SvmSpec):
            widths = {ENCODER: features.graph.embeddings.size}
            dense = {
                source: scale
                for source, scale in learner.method.dense.items()
                if widths.get(source, features.word_vectors.size)
            }
            return fit_svms(replace(learner.method, dense=dense), features, nodes, targets, subsets)
        return (
            self._fit_closed_form(learner, self._label_matrix(nodes[subset], targets[subset]))
            for subset in subsets
        )

    def _fit_closed_form(self, learner: BaseLearner, labels: Floats) -> Scorer:
        assert not isinstance(learner.method, SvmSpec)
        return learner.method(self._features, labels)

    def _label_matrix(
        self, nodes: Indices, targets: Chosen, logits: Floats | None = None
    ) -> Floats:
        if logits is None:
            labels = np.zeros((len(self._features.graph.nodes), targets.shape[1]), np.float32)
        else:
            labels = self._label_space.probabilities(logits)
        labels[nodes] = targets
        return labels

    def _blend(
        self, held_out: dict[str, Floats], truth: Chosen, deviations: dict[str, float]
    ) -> Blend:
        prior = {
            name: learner.prior_weight for name, learner in (_SUPERVISED | _SEMI_SUPERVISED).items()
        }
        if len(truth) < truth.shape[1]:
            prior = {name: _UNVALIDATED_SCALE * weight for name, weight in prior.items()}
        return Blend.fit(held_out, prior, truth, self._label_space, deviations)


def _held_out(
    scores: list[dict[str, Floats]], held_out_nodes: list[Indices]
) -> tuple[dict[str, Floats], dict[str, float]]:
    """Each learner's scores for the nodes that each fold holds out, and their deviation."""
    stacked = {
        name: np.vstack(
            [fold[name][nodes] for fold, nodes in zip(scores, held_out_nodes, strict=True)]
        )
        for name in scores[0]
    }
    return stacked, {name: _deviation(each) for name, each in scores[0].items()}


def _deviation(scores: Floats) -> float:
    return max(float(scores.std()), 1e-3)


def _folds(targets: Chosen, seed: int) -> list[Subset]:
    """The training mask of each stratified fold."""
    count = 3 if len(targets) > 2000 else 5 if len(targets) > 300 else 10
    shuffled = np.random.default_rng(seed).permutation(len(targets))
    rarest = (targets / np.maximum(targets.sum(axis=0), 1)).argmax(axis=1)
    places = np.argsort(shuffled[np.argsort(rarest[shuffled], kind="stable")])
    needed = min(count, len(targets), 1 + _MAX_HELD_OUT * count // len(targets))
    return [places % count != fold for fold in range(needed)]
