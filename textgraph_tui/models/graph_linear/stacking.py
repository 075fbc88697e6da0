"""Which parts there are, and how they are weighed and fitted."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from textgraph_tui.config.hyperparameters import GraphLinearSettings
from textgraph_tui.events import Progress, Report
from textgraph_tui.labels.calibration import TemperatureScaling
from textgraph_tui.labels.spaces import Chosen, LabelSpace
from textgraph_tui.models.graph_linear.blend import Blend
from textgraph_tui.models.graph_linear.closed_form_learners import (
    class_centres,
    complement_bayes,
    poll,
)
from textgraph_tui.models.graph_linear.scorer import ENCODER, Scorer
from textgraph_tui.models.graph_linear.svm_learners import (
    PIECES,
    Recipe,
    TrainingFeatures,
    fit_svms,
)
from textgraph_tui.utils.arrays import Floats, Indices

Subset = NDArray[np.bool_]
# Cross-validation stops after the fold that brings it to this many documents.
_ENOUGH_HELD_OUT = 7000
# With next to nothing held out, nothing has shown that the usual confidence is deserved.
_UNTRIED = 0.15
_ENOUGH_TO_TEMPER = 500


class BaseLearner(NamedTuple):
    method: Recipe | Callable[[TrainingFeatures, Floats], Scorer]
    usual_weight: float  # which few labels cannot move far


_BY_RARE_PAIRS = "neighbours by rare pairs"
_ALL_VECTORS = {"words": 1.5, "opening": 1.5, ENCODER: 2}
# These learn from the labels.
_TAUGHT = {
    "word vectors": BaseLearner(Recipe(("words",), _ALL_VECTORS, 0.4, ratio_power=0), 2.0),
    "word pairs": BaseLearner(Recipe(("words", "pairs"), {"words": 0.5}, 0.2, ratio_power=2), 0.2),
    "opening words": BaseLearner(Recipe(("opening",), {"opening": 0.5}, 1, ratio_power=1), 0.3),
    "word pieces": BaseLearner(Recipe((PIECES,), {}, 1, ratio_power=1), 0.2),
    "naive Bayes": BaseLearner(complement_bayes, 0.1),
    "class centres": BaseLearner(class_centres, 0.3),
}
# These learn from the labels, and from the first parts' guesses at the graph's other documents.
_SELF_TAUGHT = {
    "self-trained centres": BaseLearner(class_centres, 1.5),
    "neighbours by words": BaseLearner(partial(poll, "words"), 0.3),
    _BY_RARE_PAIRS: BaseLearner(partial(poll, "rare_pairs"), 0.1),
}


@dataclass(frozen=True)
class StackingWeights:
    guessing: Blend  # of the taught parts
    final: Blend
    shares: dict[str, float]  # of the final blend, for people to read
    tempering: TemperatureScaling


class StackingEnsemble:
    def __init__(
        self,
        material: TrainingFeatures,
        settings: GraphLinearSettings,
        label_space: LabelSpace,
        report: Report,
    ) -> None:
        self._material = replace(material, tick=lambda: report(self._progress))
        self._labelling, self._report = label_space, report
        self._progress = Progress("Fitting")
        has_vectors = material.word_vectors.size or material.graph.embeddings.size

        def usable(parts: dict[str, BaseLearner]) -> dict[str, BaseLearner]:
            return {k: v for k, v in parts.items() if has_vectors or v.method is not class_centres}

        self._taught = usable(_TAUGHT)
        self._self_taught = usable(_SELF_TAUGHT) if settings.graph else {}
        if not material.graph.views.rare_pairs.nnz:
            self._self_taught.pop(_BY_RARE_PAIRS, None)
        # Without what they are named for, these two still read the words.
        self._titles = {} if has_vectors else {"word vectors": "words"}
        if not material.graph.views.pairs.nnz:
            self._titles["word pairs"] = "words by class ratio"

    def weigh(self, nodes: Indices, targets: Chosen) -> StackingWeights:
        """By cross-validation, in which a held-out document is one of the graph's unlabelled."""
        subsets, graph = _folds(targets, self._material.seed), self._material.graph
        scores: list[dict[str, Floats]] = [{} for _ in subsets]
        for name in self._steps("Cross-validating", list(self._taught)):
            fitted = self._fit_taught(name, nodes, targets, subsets)
            for fold, scorer in zip(scores, fitted, strict=True):
                fold[name] = scorer(graph)
        # No part can name a class that its fold left without a document.
        fair = [
            ~subset & ~targets[:, ~targets[subset].any(axis=0)].any(axis=1) for subset in subsets
        ]
        judged, wanted = [nodes[rows] for rows in fair], np.vstack([targets[rows] for rows in fair])
        held_out, spreads = _held_out(scores, judged)
        guessing = self._blend(held_out, wanted, spreads)
        for fold, subset in zip(scores, subsets, strict=True):
            opinions = self._opinions(nodes[subset], targets[subset], guessing(fold))
            for name in self._self_taught:
                self._material.tick()
                fold[name] = self._fit_counted(self._self_taught[name], opinions)(graph)
        held_out, spreads = _held_out(scores, judged)
        final = self._blend(held_out, wanted, spreads)

        sizes = {name: weight * spreads[name] for name, weight in final.weights.items()}
        total = sum(sizes.values()) or 1
        shares = {self._titles.get(name, name): size / total for name, size in sizes.items()}
        if self._labelling.is_multiple or len(wanted) < _ENOUGH_TO_TEMPER:
            return StackingWeights(guessing, final, shares, TemperatureScaling())
        return StackingWeights(
            guessing, final, shares, TemperatureScaling.fit(final(held_out), wanted)
        )

    def fit(self, weighing: StackingWeights, nodes: Indices, targets: Chosen) -> Scorer:
        guessing, final = weighing.guessing, weighing.final
        polled = [name for name in self._self_taught if name in final.weights]
        needed = final.weights | (guessing.weights if polled else {})
        parts, everything = {}, [np.ones(len(nodes), bool)]
        for name in self._steps("Fitting", [name for name in self._taught if name in needed]):
            (parts[name],) = self._fit_taught(name, nodes, targets, everything)
        if polled:
            scores = {name: parts[name](self._material.graph) for name in guessing.weights}
            opinions = self._opinions(nodes, targets, guessing(scores))
            parts |= {name: self._fit_counted(self._self_taught[name], opinions) for name in polled}
        bias = np.full(targets.shape[1], final.offset, np.float32)
        return Scorer.blend(bias, ((weight, parts[name]) for name, weight in final.weights.items()))

    def _steps(self, task: str, names: list[str]) -> Iterator[str]:
        for number, name in enumerate(names):
            self._progress = Progress(f"{task}: {name}", number / len(names))
            self._report(self._progress)
            yield name

    def _fit_taught(
        self, name: str, nodes: Indices, targets: Chosen, subsets: Sequence[Subset]
    ) -> Iterator[Scorer]:
        part, material = self._taught[name], self._material
        if isinstance(part.method, Recipe):
            widths = {ENCODER: material.graph.embeddings.size}
            dense = {
                source: scale
                for source, scale in part.method.dense.items()
                if widths.get(source, material.word_vectors.size)
            }
            return fit_svms(replace(part.method, dense=dense), material, nodes, targets, subsets)
        return (
            self._fit_counted(part, self._opinions(nodes[subset], targets[subset]))
            for subset in subsets
        )

    def _fit_counted(self, part: BaseLearner, opinions: Floats) -> Scorer:
        assert not isinstance(part.method, Recipe)
        return part.method(self._material, opinions)

    def _opinions(self, nodes: Indices, targets: Chosen, logits: Floats | None = None) -> Floats:
        if logits is None:
            opinions = np.zeros((len(self._material.graph.nodes), targets.shape[1]), np.float32)
        else:
            opinions = self._labelling.probabilities(logits)
        opinions[nodes] = targets
        return opinions

    def _blend(
        self, held_out: dict[str, Floats], wanted: Chosen, spreads: dict[str, float]
    ) -> Blend:
        usual = {name: part.usual_weight for name, part in (_TAUGHT | _SELF_TAUGHT).items()}
        if len(wanted) < wanted.shape[1]:
            usual = {name: _UNTRIED * weight for name, weight in usual.items()}
        return Blend.fit(held_out, usual, wanted, self._labelling, spreads)


def _held_out(
    scores: list[dict[str, Floats]], judged: list[Indices]
) -> tuple[dict[str, Floats], dict[str, float]]:
    """Each part's scores for the nodes that each fold judges, and the spread of its scores."""
    stacked = {
        name: np.vstack([fold[name][nodes] for fold, nodes in zip(scores, judged, strict=True)])
        for name in scores[0]
    }
    return stacked, {name: _spread(each) for name, each in scores[0].items()}


def _spread(scores: Floats) -> float:
    return max(float(scores.std()), 1e-3)


def _folds(targets: Chosen, seed: int) -> list[Subset]:
    """What each fold trains on. Every class is spread evenly over them."""
    count = 3 if len(targets) > 2000 else 5 if len(targets) > 300 else 10
    shuffled = np.random.default_rng(seed).permutation(len(targets))
    rarest = (targets / np.maximum(targets.sum(axis=0), 1)).argmax(axis=1)
    places = np.argsort(shuffled[np.argsort(rarest[shuffled], kind="stable")])
    needed = min(count, len(targets), 1 + _ENOUGH_HELD_OUT * count // len(targets))
    return [places % count != fold for fold in range(needed)]
