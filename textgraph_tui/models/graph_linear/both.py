"""The strategy between few labels and many: stacking and propagation, weighed by cross-validation.

Which of the two is ahead depends on the corpus as much as on the number of labels, so a switch from
one to the other would make more labels score lower.
"""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from textgraph_tui.classification.calibration import TemperatureScaling
from textgraph_tui.classification.label_spaces import MULTICLASS
from textgraph_tui.config import size_limits
from textgraph_tui.config.hyperparameters import PROPAGATION, STACKING
from textgraph_tui.corpus.batches import Examples
from textgraph_tui.corpus.scarcity import labels_per_class
from textgraph_tui.events import OnProgress
from textgraph_tui.features.featurizer import Featurizer
from textgraph_tui.features.views import Documents
from textgraph_tui.models.capabilities import OutOfFold
from textgraph_tui.models.graph_linear.blend import Blend
from textgraph_tui.models.graph_linear.head import Head
from textgraph_tui.models.graph_linear.propagation import Propagation
from textgraph_tui.models.graph_linear.scorer import Scorer
from textgraph_tui.models.graph_linear.stacking import Stacking
from textgraph_tui.models.graph_linear.strategy import Trainee
from textgraph_tui.models.graph_linear.training_data import sample_of
from textgraph_tui.ops.dense import floored_log
from textgraph_tui.semisupervised.class_prior import predicted_shares, shrunk
from textgraph_tui.stages import Stage, Task, TrainingScore
from textgraph_tui.utils.arrays import Arrays, Indices, evenly_spaced

# The folds flatter stacking, whose weights were fitted to them, and most of all with few labels. So
# its prior weight grows between the numbers of labels at which this strategy is the default.
_STACKING_PRIOR = (0.0, 0.5)
_FIRMNESS = 6.0  # of that prior, beside that of stacking's learners
# The pool's predicted shares differ from those of random labels by up to this KL divergence.
_SHARE_NOISE = 0.12
_FLOOR = 1e-12  # of a probability


class Both(Stacking):
    """Stacking, with propagation's student as one more term of the sum."""

    def __init__(self, task: Task, featurizer: Featurizer, graph: Documents) -> None:
        super().__init__(task, featurizer, graph)
        self._keeps_encoder = True  # the student reads it, whatever it adds to stacking

    def stages(self, model: Trainee) -> Iterator[Stage]:
        def propagate(progress: OnProgress) -> TrainingScore:
            model.head = self._weigh(model.head)
            return TrainingScore.of(model, sample_of(self.task.training))

        yield from super().stages(model)
        yield Stage("propagation", propagate, stateful=[self.out_of_fold])

    def fit(self, examples: Examples, earlier: Head) -> Head:
        return self._with_student(super().fit(examples, earlier), examples)

    def fit_like(self, earlier: Head, warm_start: Arrays) -> Head:
        return self._with_student(super().fit_like(earlier, warm_start), self.task.training)

    def _weigh(self, stacked: Head) -> Head:
        """Cross-validate propagation too, and sum the two heads with the weights that they earn."""
        training, weights = self.task.training, stacked.stacking
        rows, propagation = self._propagation(training)
        with closing(propagation):
            student = propagation.fit(propagation.task.training, stacked)
        by_stack, by_graph = self.out_of_fold.predictions, propagation.out_of_fold.predictions
        assert weights and by_graph
        by_graph = by_graph.renumbered(rows)
        if not (by_stack and all(map(len, [by_stack.nodes, by_graph.nodes, by_graph.pool_nodes]))):
            return stacked
        blend, folds = _blend(by_stack, by_graph, training)

        # The sum has one temperature, so stacking's is taken at its median.
        scores = stacked.scorer(self.graph.take(by_graph.pool_nodes))
        factor = blend.weights[STACKING] * float(np.median(weights.temperature.factors(scores)))
        weight = blend.weights[PROPAGATION]
        pool_logits = factor * scores + weight * floored_log(by_graph.pool_probabilities, _FLOOR)
        self.out_of_fold.predictions = replace(
            folds, pool_probabilities=MULTICLASS.probabilities(pool_logits)
        )
        share = weight / sum(blend.weights.values())
        weights = replace(
            weights,
            final=Blend({name: factor * w for name, w in weights.final.weights.items()}, 0.0),
            importances={name: (1 - share) * each for name, each in weights.importances.items()}
            | {"propagation over the pool": share},
            temperature=TemperatureScaling(),
            student=weight * student.scale,
        )
        scorer = _sum((factor, stacked.scorer), (weights.student, student.scorer))
        return replace(stacked, scorer=scorer, stacking=weights)

    def _with_student(self, stacked: Head, examples: Examples) -> Head:
        """The head, plus a new student at the weight that the first one earned."""
        assert stacked.stacking
        if not (weight := stacked.stacking.student):
            return stacked
        with closing(self._propagation(examples)[1]) as propagation:
            student = propagation.fit_like(stacked, {})
        return replace(stacked, scorer=_sum((1.0, stacked.scorer), (weight, student.scorer)))

    def _propagation(self, examples: Examples) -> tuple[Indices, Propagation]:
        """Propagation over these examples and a sample of the other nodes, and all those nodes."""
        labelled = examples.batch.nodes
        pool = np.setdiff1d(np.arange(len(self.graph.nodes)), labelled)
        sample = pool[evenly_spaced(len(pool), size_limits.CURRENT.pool_beside_stacking)]
        rows = np.union1d(labelled, sample)
        batch = replace(examples.batch, nodes=np.searchsorted(rows, labelled))
        task = replace(self.task, training=replace(examples, batch=batch), links=None)
        propagation = Propagation(task, self.featurizer, self.graph.take(rows))
        propagation.is_beside_stacking = True
        return rows, propagation


def _blend(by_stack: OutOfFold, by_graph: OutOfFold, training: Examples) -> tuple[Blend, OutOfFold]:
    """The weights of stacking's folds and propagation's, and the folds of their sum."""
    nodes, in_stack, in_graph = np.intersect1d(by_stack.nodes, by_graph.nodes, return_indices=True)
    in_training = np.intersect1d(nodes, training.batch.nodes, return_indices=True)[2]
    logits = {
        STACKING: floored_log(by_stack.probabilities[in_stack], _FLOOR),
        PROPAGATION: floored_log(by_graph.probabilities[in_graph], _FLOOR),
    }
    targets = MULTICLASS.targets(training.labels, by_stack.probabilities.shape[1])
    limits, size = size_limits.CURRENT, labels_per_class(targets.sum(axis=0).tolist())
    span = np.log([limits.few_labels_per_class, limits.labels_per_class_for_both])
    prior = float(np.interp(np.log(size), span, _STACKING_PRIOR))
    fitted = Blend.fit(
        logits,
        {STACKING: _FIRMNESS**0.5 * prior, PROPAGATION: _FIRMNESS**0.5 * (1 - prior)},
        targets[in_training],
        MULTICLASS,
        dict.fromkeys(logits, _FIRMNESS**0.5),
    )
    # Stacking takes the labels' shares for the pool's, and folds of labels cannot show it wrong.
    label_shares = predicted_shares(targets.astype(np.float32))
    shift = shrunk(predicted_shares(by_graph.pool_probabilities), label_shares, _SHARE_NOISE)[1]
    weights = {name: (1 - shift) * fitted.weights.get(name, 0.0) for name in logits}
    blend = Blend(weights | {PROPAGATION: weights[PROPAGATION] + shift}, 0.0)
    probabilities = MULTICLASS.probabilities(blend(logits))
    return blend, replace(by_graph, nodes=nodes, probabilities=probabilities)


def _sum(*terms: tuple[float, Scorer]) -> Scorer:
    return Scorer.weighted_sum(np.zeros_like(terms[0][1].bias), terms).rounded()
