"""SGC: Wu et al. 2019, https://arxiv.org/abs/1902.07153, on TextGCN's graph.

    Z = ((S - min) / (max - min)) W        S = Â^K        loss + ½ λ ‖W‖²

    S   documents by nodes        W   nodes by classes

`average` gives S²GC (Zhu and Koniusz 2021) as its authors' code has it for text: S is the mean of
Â² to Â^K. As in both codes, min and max are each column's over the training rows, constant columns
are dropped, there is no bias, and L-BFGS fits W.

Their code holds S as a dense array. With V = W / (max - min), the same logits are S V - min V, a
few sparse products, and the words' contributions are exact. A new text is folded in.
"""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn

from textgraph_tui.config.hyperparameters import SGCSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.events import Listener, OnProgress, Progress
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.models.base import Contributions, Model
from textgraph_tui.nn.fold_in import DocumentRows, FoldIn
from textgraph_tui.nn.full_graph import Operator, Prior, bytes_to_propagate, normalized_adjacency
from textgraph_tui.nn.gradient import TorchState, start_torch, to_array
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.stages import Stage, Task, TrainingScore
from textgraph_tui.utils.arrays import Arrays, Floats
from textgraph_tui.utils.stateful import StepCounter

# The regularisation path: each fit starts from the last, and validation chooses among them.
_PENALTIES = np.geomspace(1e-2, 1e-6, 9).tolist()
_FITS_OF_A_GIVEN_PENALTY = 3
_ROWS_AT_ONCE = 128
_STORED = ("word_inputs", "word_logits", "own_logits", "offset")


class SGCNetwork(nn.Module):
    """Logistic regression on min-max scaled rows of S, which is never formed."""

    def __init__(self, settings: SGCSettings, adjacency: Operator, nodes: int, classes: int):
        super().__init__()
        self.settings, self.adjacency = settings, adjacency
        self.w = nn.Parameter(torch.zeros(nodes, classes))

    def forward(self, rows: Operator) -> Tensor:
        """The logits of the documents that have these rows of Â."""
        v = self.w * self.scale
        return rows @ (self.adjacency @ self.smooth(v)) - self.minimum @ v

    def smooth(self, x: Tensor) -> Tensor:
        """Apply all but the last two steps of propagation: P x, where S = Â² P."""
        total = x
        for _ in range(self.settings.steps - 2):
            x = self.adjacency @ x
            total = total + x
        return total / (self.settings.steps - 1) if self.settings.average else x

    def fit_scaling(self, training_rows: csr_array, report: Listener) -> None:
        """Find each column's range over the training rows of S, a block of rows at a time."""
        minimum = torch.full((len(self.w),), torch.inf, device=self.w.device)
        maximum = -minimum
        for start in range(0, training_rows.shape[0], _ROWS_AT_ONCE):
            report(Progress("Scaling the features", start / training_rows.shape[0]))
            block = training_rows[start : start + _ROWS_AT_ONCE].T.toarray(order="C")
            # S is symmetric, so these columns are the block's rows.
            columns = self.adjacency @ self.smooth(torch.from_numpy(block).to(self.w.device))
            low, high = columns.aminmax(dim=1)
            minimum, maximum = torch.minimum(minimum, low), torch.maximum(maximum, high)
        self.minimum = minimum
        self.scale = torch.where(maximum > minimum, 1 / (maximum - minimum), 0)[:, None]


class SGC(Model[SGCSettings]):
    _fold_in: FoldIn
    _frozen: dict[str, Tensor]

    def bytes_needed(self, size: GraphSize) -> float:
        # L-BFGS keeps twenty vectors of the weights' size.
        return bytes_to_propagate(size, 3 * self.context.classes, self.context)

    def stages(self, task: Task) -> Iterator[Stage]:
        settings, context, device = self.settings, self.context, self.context.device
        start_torch(context)
        matrix, self._fold_in = normalized_adjacency(task, context)
        adjacency, rows = SparseOperator(matrix, device, symmetric=True), task.training.batch.nodes
        network = SGCNetwork(settings, adjacency, matrix.shape[0], context.classes).to(device)
        network.fit_scaling(matrix[rows], task.report)
        training_rows, prior = SparseOperator(matrix[rows], device), Prior.fit(task, context)
        objective, fits = prior.objective(task, context), StepCounter()
        given = settings.penalty
        penalties: list[float] = [given] * _FITS_OF_A_GIVEN_PENALTY if given else _PENALTIES

        def epoch(progress: OnProgress) -> TrainingScore:
            penalty, calls = penalties[next(fits)], 0

            def closure() -> Tensor:
                nonlocal calls
                task.report(Progress("Fitting", min(1, calls / settings.iterations)))
                calls += 1
                network.zero_grad()
                l2 = penalty / 2 * network.w.square().sum()
                loss: Tensor = objective(network(training_rows)).value + l2
                loss.backward()
                return loss

            torch.optim.LBFGS(
                network.parameters(),
                max_iter=settings.iterations,
                history_size=10,
                line_search_fn="strong_wolfe",
            ).step(closure)
            self._freeze(network, len(task.graph_tokens), prior)
            return TrainingScore.of(self, task.training)

        state = TorchState(others=[network.w]), fits
        yield Stage("fitting", epoch, len(penalties), patience=2, by_accuracy=True, stateful=state)

    def logits(self, batch: Batch) -> Floats:
        rows = self._fold_in.rows(batch)
        return to_array(rows.from_words(self._frozen["word_logits"]) + self._remainder(rows))

    def contributions(self, document: Batch) -> Contributions:
        rows = self._fold_in.rows(document)
        terms, remainder = (
            rows.operator.terms(self._frozen["word_logits"]),
            self._remainder(rows)[0],
        )
        name = "its own node with the offset"
        return Contributions(rows.edges.indices, to_array(terms), to_array(remainder), name)

    def state_dict(self) -> Arrays:
        frozen = {name: to_array(each) for name, each in self._frozen.items()}
        return frozen | self._fold_in.state_dict()

    def load_state_dict(self, state: Arrays) -> None:
        device = self.context.device
        self._fold_in = FoldIn.restore(self.context, state)
        self._frozen = {name: torch.from_numpy(state[name]).to(device) for name in _STORED}

    @torch.no_grad()
    def _freeze(self, network: SGCNetwork, documents: int, prior: Prior) -> None:
        v = network.w * network.scale
        inputs = network.smooth(v)
        messages = network.adjacency @ inputs
        self._frozen = {
            "word_inputs": inputs[documents:],
            "word_logits": messages[documents:],
            "own_logits": messages[:documents],
            "offset": torch.from_numpy(prior.logits).to(v) - network.minimum @ v,
        }

    def _remainder(self, rows: DocumentRows) -> Tensor:
        frozen = self._frozen
        own = rows.from_self(
            frozen["own_logits"], lambda new: rows.select(new).from_words(frozen["word_inputs"])
        )
        return own + frozen["offset"]
