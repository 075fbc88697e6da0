"""Fits of the supervised learners on ever more labels, each warm-started from the last."""

import threading
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait

import numpy as np

from textgraph_tui.events import OnProgress
from textgraph_tui.models.graph_linear.learners import LEARNERS
from textgraph_tui.models.graph_linear.scorer import Scorer
from textgraph_tui.models.graph_linear.svm_learners import SvmSpec
from textgraph_tui.models.graph_linear.training_data import Labelled, TrainingFeatures
from textgraph_tui.utils.arrays import Arrays, Floats, Indices

# Warm starts keep a dual variable for each document and class, unless that is more than this.
MAX_DUALS = 4_000_000
_POLL_SECONDS = 0.25

Solution = tuple[Scorer, Floats | None]  # with the dual variables


class SupervisedFits:
    """Its state is the SVMs' dual variables.

    Blending, validating and saving a checkpoint take one thread, so the next SVMs may be solved
    meanwhile. That changes neither their result nor the state, until they are asked for.
    """

    def __init__(self, features: TrainingFeatures) -> None:
        self._features = features
        self._duals: dict[str, Floats] = {}
        self._background = ThreadPoolExecutor(1)
        self._begun: dict[str, tuple[Indices, Future[Solution]]] = {}  # with their rows
        self._closed = threading.Event()

    def fit(self, name: str, labelled: Labelled, progress: OnProgress) -> Scorer:
        """Different learners may be fitted concurrently."""
        progress(0)
        method = LEARNERS[name].method
        if not isinstance(method, SvmSpec):
            return method(self._features, labelled.matrix(len(self._features)))
        rows, future = self._begun.pop(name, (labelled.rows, None))
        # One that is still waiting its turn is better run on this thread.
        if future and not future.cancel() and np.array_equal(rows, labelled.rows):
            while wait([future], _POLL_SECONDS).not_done:
                progress(0)
            scorer, duals = future.result()
        else:
            scorer, duals = self._solve(method, self._duals.get(name), labelled, progress)
        if duals is not None:
            self._duals[name] = duals
        return scorer

    def begin(self, names: list[str], labelled: Labelled) -> None:
        """Start in the background on the SVMs that `fit` will be asked for next."""
        if self._features.graph.views.threads == 1:
            return
        for name in names:
            if isinstance(method := LEARNERS[name].method, SvmSpec):
                arguments = method, self._duals.get(name), labelled, self._raise_if_closed
                self._begun[name] = labelled.rows, self._background.submit(self._solve, *arguments)

    def keep_only(self, names: list[str]) -> None:
        """Forget the other learners, which will not be fitted again."""
        self._duals = {name: each for name, each in self._duals.items() if name in names}
        for name in self._begun.keys() - set(names):
            self._begun.pop(name)[1].cancel()

    def close(self) -> None:
        """Stop any work in the background."""
        self._closed.set()
        self._background.shutdown(cancel_futures=True)

    def state_dict(self) -> Arrays:
        return dict(self._duals)

    def load_state_dict(self, state: Arrays) -> None:
        self._duals = dict(state)

    def _solve(
        self, method: SvmSpec, start: Floats | None, labelled: Labelled, progress: OnProgress
    ) -> Solution:
        duals, shape = None, (len(self._features), labelled.classes)
        if shape[0] * shape[1] <= MAX_DUALS:
            duals = np.zeros(shape, np.float32) if start is None else start.copy()
        return method.fit(self._features, labelled, duals, progress), duals

    def _raise_if_closed(self, fraction: float) -> None:
        if self._closed.is_set():
            raise CancelledError
