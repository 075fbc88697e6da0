"""SGC on the TextGCN graph: Wu et al. 2019, https://arxiv.org/abs/1902.07153.

    x = a document's row of Â²        z = ((x - min) / (max - min)) W        loss + ½ λ ‖W‖²

As in the authors' code, min and max are each column's over the training rows, constant columns are
dropped, there is no bias, and L-BFGS fits W. Their code holds Â² as a dense array. With
V = W / (max - min), the same logits are Â (Â V) - min V, so here it is never held, and the words'
contributions are exact. A new text has no column of its own, and is folded in as for TextGCN.

They search for λ in 60 separate fits. Unless it is given, each of our epochs goes on from the last
with a smaller one, and validation chooses.
"""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn.functional import cross_entropy

from textgraph_tui.config.hyperparameters import SGCSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.encoded import NO_NODE
from textgraph_tui.events import OnProgress, Progress, Report
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.models.base import Contributions, Model
from textgraph_tui.nn.fold_in import FrozenGraph, bytes_to_propagate, normalized_graph
from textgraph_tui.nn.gradient import start_torch, to_array
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.nn.stages import Stage, Task, TrainingScore
from textgraph_tui.nn.stateful import StepCounter
from textgraph_tui.nn.torch_state import TorchState
from textgraph_tui.utils.arrays import Arrays

_PENALTIES = np.geomspace(1e-2, 1e-6, 9).tolist()
_FITS_OF_A_GIVEN_PENALTY = 3
_ROWS_AT_ONCE = 128


def column_ranges(
    adjacency: SparseOperator, rows: csr_array, report: Report
) -> tuple[Tensor, Tensor]:
    """The least and the greatest in each column of rows @ adjacency, which is symmetric."""
    device = adjacency.values.device
    least = torch.full((rows.shape[1],), torch.inf, device=device)
    greatest = -least
    for start in range(0, rows.shape[0], _ROWS_AT_ONCE):
        report(Progress("Scaling the features", start / rows.shape[0]))
        block = rows[start : start + _ROWS_AT_ONCE].T.toarray(order="C")
        low, high = (adjacency @ torch.from_numpy(block).to(device)).aminmax(dim=1)
        least, greatest = torch.minimum(least, low), torch.maximum(greatest, high)
    return least, greatest


class SGC(Model[SGCSettings]):
    _graph: FrozenGraph
    _weights: Arrays

    def bytes_needed(self, size: GraphSize) -> float:
        # L-BFGS keeps twenty vectors of the weights' size.
        return bytes_to_propagate(size, 3 * self.context.classes, self.context)

    def stages(self, task: Task) -> Iterator[Stage]:
        settings, device, documents = self.settings, self.context.device, len(task.graph_tokens)
        start_torch(self.context)
        adjacency, self._graph = normalized_graph(task, self.context)
        rows = adjacency[task.training.batch.nodes]
        propagate = SparseOperator(adjacency, device, symmetric=True)
        propagate_to_training = SparseOperator(rows, device)
        labels = torch.from_numpy(task.training.labels).to(device)
        least, greatest = column_ranges(propagate, rows, task.report)
        scale = torch.where(greatest > least, 1 / (greatest - least), 0)[:, None]
        w = torch.zeros(len(scale), self.context.classes, device=device, requires_grad=True)

        given = settings.penalty
        penalties: list[float] = [given] * _FITS_OF_A_GIVEN_PENALTY if given else _PENALTIES
        fits = StepCounter()

        def epoch(progress: OnProgress) -> TrainingScore:
            penalty, calls = penalties[next(fits)], 0

            def objective() -> Tensor:
                nonlocal calls
                task.report(Progress("Fitting", min(1, calls / settings.iterations)))
                calls, w.grad, v = calls + 1, None, w * scale
                logits = propagate_to_training @ (propagate @ v) - least @ v
                loss: Tensor = cross_entropy(logits, labels) + penalty / 2 * w.square().sum()
                loss.backward()
                return loss

            torch.optim.LBFGS(
                [w], max_iter=settings.iterations, history_size=10, line_search_fn="strong_wolfe"
            ).step(objective)
            v = w.detach() * scale
            messages = to_array(propagate @ v)
            self._weights = {
                "word_inputs": to_array(v[documents:]),
                "word_logits": messages[documents:],
                "own_logits": messages[:documents],
                "offset": to_array(-least @ v),
            }
            return TrainingScore.of(self, task.training)

        memory = TorchState(others=[w]), fits
        yield Stage("fitting", epoch, len(penalties), patience=2, by_accuracy=True, stateful=memory)

    def logits(self, batch: Batch) -> NDArray[np.float32]:
        edges, remainder = self._parts(batch)
        return np.asarray(edges @ self._weights["word_logits"] + remainder)

    def contributions(self, document: Batch) -> Contributions:
        edges, remainder = self._parts(document)
        values = edges.data[:, None] * self._weights["word_logits"][edges.indices]
        return Contributions(edges.indices, values, remainder[0], "its own node")

    def state_dict(self) -> Arrays:
        return self._weights | self._graph.state_dict()

    def load_state_dict(self, state: Arrays) -> None:
        self._weights, self._graph = state, FrozenGraph.restore(self.context, state)

    def _parts(self, batch: Batch) -> tuple[csr_array, NDArray[np.float32]]:
        edges, loops = self._graph.rows(batch.tokens)
        folded = edges @ self._weights["word_inputs"]
        is_new = batch.nodes[:, None] == NO_NODE
        own = np.where(is_new, folded, self._weights["own_logits"][batch.nodes])
        return edges, own * loops + self._weights["offset"]
