"""PTE: Tang, Qu and Mei 2015, https://arxiv.org/abs/1508.00200.

Three bipartite networks of raw counts join words to contexts: other words within five tokens,
documents, and labels. A step samples an edge (i, j) by its weight, and lowers

    -ln σ(u_i · v_j) - Σ_k ln σ(-u_k · v_j)        for negative words k, sampled by degree^0.75

    u   words by width, shared by the networks        v   each network's contexts by width

Each network gets as many steps. A text's vector is the mean of its words' u, and logistic
regression classifies it, so the words' contributions are exact.
"""

import warnings
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.config.hyperparameters import PTESettings
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.events import OnProgress, Progress
from textgraph_tui.graphs.builder import term_counts, term_shares
from textgraph_tui.graphs.document_graphs import pair_counts
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.models.base import Contributions, Model
from textgraph_tui.ops.negative_sampling import SampledNetwork, embed_by_sampling
from textgraph_tui.stages import Context, Stage, Task, TrainingScore
from textgraph_tui.utils.arrays import Arrays, Floats, Indices
from textgraph_tui.utils.stateful import ArrayState, GeneratorState, StepCounter

_MIN_ROUNDS = 100_000
_LAST_RATE = 1e-4  # of the first


def networks_of(task: Task, context: Context, reach: int) -> list[csr_array]:
    """Word-word, word-document and word-label, each as contexts by words."""
    labels = csr_array(context.label_space.targets(task.training.labels, context.classes).T)
    return [
        pair_counts(task.graph_tokens, reach),
        term_counts(task.graph_tokens),
        labels.astype(np.float32) @ term_counts(task.training.batch.tokens),
    ]


class PTE(Model[PTESettings]):
    _vectors: NDArray[np.float32]
    _word_logits: NDArray[np.float32]  # u times the regression's weights
    _bias: NDArray[np.float32]

    def bytes_needed(self, size: GraphSize) -> float:
        return 50 * size.tokens + 4 * self.settings.width * (3 * size.words + size.documents)

    def stages(self, task: Task) -> Iterator[Stage]:
        settings, random = self.settings, np.random.default_rng(self.context.seed)

        def initial_vectors(count: int) -> NDArray[np.float32]:
            return (random.random((count, settings.width), np.float32) - 0.5) / settings.width

        self._vectors = initial_vectors(task.graph_tokens.vocabulary_size)
        networks = [
            [SampledNetwork(edges, initial_vectors(edges.shape[0]))] if edges.nnz else []
            for edges in networks_of(task, self.context, settings.reach)
        ]
        text, labels = networks[0] + networks[1], networks[2]
        if settings.training == "joint":
            yield self._stage("joint training", text + labels, task, random)
        else:
            yield self._stage("pre-training", text, task, random)
            yield self._stage("fine-tuning", labels, task, random)

    def logits(self, batch: Batch) -> NDArray[np.float32]:
        return np.asarray(term_shares(batch.tokens) @ self._word_logits + self._bias)

    def contributions(self, document: Batch) -> Contributions:
        shares = term_shares(document.tokens)
        values = shares.data[:, None] * self._word_logits[shares.indices]
        return Contributions(shares.indices, values, self._bias, "the class's bias")

    def word_vectors(self) -> NDArray[np.float32]:
        return self._vectors

    def state_dict(self) -> Arrays:
        vectors = self._vectors.copy()
        return {"vectors": vectors, "word_logits": self._word_logits, "bias": self._bias}

    def load_state_dict(self, state: Arrays) -> None:
        self._vectors = state["vectors"].copy()
        self._word_logits, self._bias = state["word_logits"], state["bias"]

    def _stage(
        self, name: str, networks: list[SampledNetwork], task: Task, random: np.random.Generator
    ) -> Stage:
        settings = self.settings
        rounds = max(_MIN_ROUNDS, settings.samples * len(task.graph_tokens.ids))
        rates = (settings.learning_rate * np.linspace(1, _LAST_RATE, settings.epochs + 1)).tolist()
        spans, epochs = list(pairwise(rates)), StepCounter()

        def epoch(progress: OnProgress) -> TrainingScore:
            embed_by_sampling(
                self._vectors,
                networks,
                rounds=rounds // settings.epochs,
                negatives=settings.negatives,
                rates=spans[next(epochs)],
                seed=int(random.integers(2**63)),
                progress=lambda share: task.report(Progress("Sampling edges", share)),
            )
            if not np.isfinite(self._vectors).all():
                return TrainingScore(np.nan, 0)
            self._fit_classifier(task.training)
            return TrainingScore.of(self, task.training)

        state = (
            ArrayState(self._vectors, *(each.vectors for each in networks)),
            GeneratorState(random),
            epochs,
        )
        return Stage(
            name, epoch, settings.epochs, settings.epochs, by_accuracy=True, stateful=state
        )

    def _fit_classifier(self, examples: Examples) -> None:
        means = term_shares(examples.batch.tokens) @ self._vectors
        center = means.mean(axis=0)
        # Standardised, so that C means the same however long the vectors have grown.
        scale = (means - center).std() or 1
        fit = partial(_logistic_regression, self.settings.c, (means - center) / scale)
        weights, bias = self.context.label_space.fit_linear(
            fit, examples.labels, self.context.classes
        )
        self._word_logits = self._vectors @ (weights / scale)
        self._bias = bias - center @ (weights / scale)


def _logistic_regression(
    c: float, features: Floats, labels: Indices, classes: int
) -> tuple[Floats, Floats]:
    """The coefficients (features by classes) and the biases of a softmax."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    if np.ptp(labels) == 0:  # a label that every document has: its add-one estimate
        bias = np.log1p(np.bincount(labels, minlength=classes), dtype=np.float32)
        return np.zeros((features.shape[1], classes), np.float32), bias
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        fitted = LogisticRegression(C=c).fit(features, labels)
    signs = [-0.5, 0.5] if classes == 2 else 1  # two classes share one score
    return np.asarray(fitted.coef_.T * signs, np.float32), np.asarray(
        fitted.intercept_ * signs, np.float32
    )
