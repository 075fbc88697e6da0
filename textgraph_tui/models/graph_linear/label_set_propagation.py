"""Propagation for a multi-label corpus: classify the pool from few labels, and distil it."""

from collections.abc import Iterator

import numpy as np

from textgraph_tui.classification.label_spaces import MULTILABEL
from textgraph_tui.corpus.batches import Examples
from textgraph_tui.events import OnProgress, Progress
from textgraph_tui.features.featurizer import Featurizer
from textgraph_tui.features.views import Documents
from textgraph_tui.models.capabilities import OutOfFold
from textgraph_tui.models.graph_linear.head import Head
from textgraph_tui.models.graph_linear.strategy import Strategy, Trainee
from textgraph_tui.models.graph_linear.student import Student
from textgraph_tui.semisupervised.label_sets import FOLDS, LabelSetClassifier
from textgraph_tui.semisupervised.pool_classifier import PoolClassifier
from textgraph_tui.stages import Stage, Task, TrainingScore
from textgraph_tui.utils.arrays import Arrays, Floats


class LabelSetPropagation(Strategy):
    """Learns from the labels, the pool and the classes' names."""

    def __init__(self, task: Task, featurizer: Featurizer, graph: Documents) -> None:
        super().__init__(task, featurizer, graph)
        self._pool = PoolClassifier(graph, featurizer, task.vocabulary, task.report)
        self._teacher: LabelSetClassifier = self._pool.label_sets(task.classes, task.descriptions)

    def stages(self, model: Trainee) -> Iterator[Stage]:
        def fit(progress: OnProgress) -> TrainingScore:
            training, folded = self.task.training, self.task.uncorrected or self.task.training
            self.task.report(Progress("Cross-validating"))
            pseudo_labels, out_of_fold = self._teach(folded)
            if folded is not training:
                pseudo_labels = self._teach(training)[0]
            scorer, held_out, logits = self._student(pseudo_labels, training).scorer_and_held_out()
            model.head = Head(self.finished(scorer))

            probabilities = MULTILABEL.probabilities(logits)
            is_unlabelled = ~np.isin(held_out, training.batch.nodes)
            self.out_of_fold.predictions = OutOfFold(
                folded.batch.nodes,
                out_of_fold,
                seen=1 - 1 / FOLDS,
                is_distilled=True,
                pool_nodes=held_out[is_unlabelled],
                pool_probabilities=probabilities[is_unlabelled],
            )
            if len(training.labels):
                return TrainingScore.of(model, training)
            wanted = MULTILABEL.decide(pseudo_labels[held_out])
            return TrainingScore(
                MULTILABEL.loss(probabilities, wanted), MULTILABEL.accuracy(probabilities, wanted)
            )

        yield Stage("fitting", fit, stateful=[self.out_of_fold])

    def fit(self, examples: Examples, earlier: Head) -> Head:
        return Head(self.finished(self._student(self._teach(examples)[0], examples).scorer()))

    def fit_like(self, earlier: Head, warm_start: Arrays) -> Head:
        return self.fit(self.task.training, earlier)

    def _teach(self, examples: Examples) -> tuple[Floats, Floats]:
        nodes, seed = examples.batch.nodes, self.context.seed
        return self._teacher.predict(nodes, examples.labels, examples.groups, seed)

    def _student(self, pseudo_labels: Floats, examples: Examples) -> Student:
        nodes, weights = examples.batch.nodes, np.ones(len(pseudo_labels), np.float32)
        if examples.weights is not None:
            weights[nodes] = examples.weights
        seed, report = self.context.seed, self.task.report
        return Student(self._pool, pseudo_labels, weights, nodes, seed, report, MULTILABEL)
