"""HeteGCN: Ragesh et al. 2021, https://arxiv.org/abs/2008.12842.

For a path of matrices M_1 … M_k, with identity features:

    H_1 = ReLU(M_1 W_1)        H_l = ReLU(M_l H_{l-1} W_l)        Z = M_k H_{k-1} W_k

    F   words by words: PMI, with ones on the diagonal
    X   documents by words: TF-IDF            TX  its transpose
    N   documents by documents: the mean over each one's nearest neighbours, itself included

The penalty is the mean square of the weights after the first, as in the authors' code.

A new text needs only the word table that the last X multiplies, which is the paper's inductive use.
If the path ends in N, the text is linked to its nearest documents of the graph.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array
from torch import Tensor, nn

from textgraph_tui.config.hyperparameters import HeteGCNSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.encoded import NO_NODE
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.graphs.builder import EdgeWeigher, word_edges
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.models.base import Contributions, Model
from textgraph_tui.nn.criterion import Loss
from textgraph_tui.nn.dropout import Dropout
from textgraph_tui.nn.full_graph import Operator, Prior, bytes_to_propagate
from textgraph_tui.nn.gradient import TorchState, glorot, gradient_epoch, start_torch, to_array
from textgraph_tui.nn.sparse import SparseOperator
from textgraph_tui.ops.knn import knn
from textgraph_tui.ops.matrices import (
    matrix_arrays,
    matrix_from,
    rows_of,
    unit_rows,
    where,
    with_values,
)
from textgraph_tui.stages import Stage, Task
from textgraph_tui.utils.arrays import Arrays, prefixed, under


def scaled(matrix: csr_array, scaling: str, column_sums: NDArray[np.float32]) -> csr_array:
    row_sums = matrix.sum(axis=1)[rows_of(matrix)]
    if scaling == "sym":
        return with_values(matrix, matrix.data / np.sqrt(row_sums * column_sums[matrix.indices]))
    return with_values(matrix, matrix.data / row_sums) if scaling == "row" else matrix


class PathNetwork(nn.Module):
    """One weight matrix for each layer. `widths` runs from M_1's columns to the classes."""

    def __init__(self, widths: Sequence[int], dropout: float) -> None:
        super().__init__()
        self.weights = nn.ParameterList(glorot(*shape) for shape in pairwise(widths))
        self.dropout = Dropout(dropout)

    def forward(self, matrices: Sequence[Operator]) -> Tensor:
        """The logits of the last matrix's rows."""
        return matrices[-1] @ self.messages(matrices)[-1]

    def messages(self, matrices: Sequence[Operator]) -> list[Tensor]:
        """H_{l-1} W_l for each layer l."""
        first, *later = self.weights
        messages = [first]
        for matrix, weight in zip(matrices, later, strict=False):
            messages.append(self.dropout(torch.relu(matrix @ messages[-1])) @ weight)
        return messages

    def mean_square(self) -> Tensor | float:
        """The mean square of the weights after the first, which is what is penalised."""
        later = [weight.view(-1) for weight in self.weights][1:]
        return torch.cat(later).square().mean() if later else 0.0


class HeteGCN(Model[HeteGCNSettings]):
    _weigher: EdgeWeigher
    _prior: Prior
    _fixed: Arrays  # X's column sums, and for N the graph's documents
    _learnt: Arrays  # the graph's logits, and W_l and H_{l-1} W_l of the layers that new text needs

    def bytes_needed(self, size: GraphSize) -> float:
        size = size if "F" in self.settings.layers else replace(size, word_entries=0)
        return bytes_to_propagate(size, self.settings.hidden, self.context)

    def stages(self, task: Task) -> Iterator[Stage]:
        settings, device = self.settings, self.context.device
        start_torch(self.context)
        matrices = self.matrices(task)
        operators = [SparseOperator(matrices[name], device) for name in settings.layers]
        training_rows = SparseOperator(
            matrices[settings.layers[-1]][task.training.batch.nodes], device
        )
        inner = [settings.hidden] * (len(operators) - 1)
        widths = [matrices[settings.layers[0]].shape[1], *inner, self.context.classes]
        network = PathNetwork(widths, settings.dropout).to(device)
        self._prior = Prior.fit(task, self.context)
        objective = self._prior.objective(task, self.context)

        @cache  # Without dropout, validation and the next step share these.
        def messages() -> list[Tensor]:
            return network.eval().messages(operators)

        def losses() -> Iterator[Loss]:
            if settings.dropout:
                loss = objective(network.train()([*operators[:-1], training_rows]))
            else:
                loss = objective(training_rows @ messages()[-1])
            yield loss._replace(value=loss.value + settings.penalty * network.mean_square())
            messages.cache_clear()
            self._learnt = {"logits": to_array(operators[-1] @ messages()[-1].detach())}
            for layer in self._layers_of_new_text:
                self._learnt[f"messages{layer}"] = to_array(messages()[layer])
                if layer > self._layers_of_new_text[0]:
                    self._learnt[f"weights{layer}"] = to_array(network.weights[layer])

        optimizer = torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
        epoch, state = gradient_epoch(losses, optimizer), [TorchState(optimizer)]
        yield Stage(
            "training", epoch, settings.epochs, settings.patience, by_accuracy=True, stateful=state
        )

    def matrices(self, task: Task) -> dict[str, csr_array]:
        """The matrices that the path uses, by name."""
        settings, context, tokens = self.settings, self.context, task.graph_tokens
        self._weigher = EdgeWeigher.fit(tokens, context.graph)
        x = self._weigher.edges(tokens, context.threads)
        self._fixed = {"column_sums": x.sum(axis=0)}
        matrices = {"X": self._scaled_x(tokens)}
        if "TX" in settings.layers:
            matrices["TX"] = x.T.tocsr()
        if "F" in settings.layers:
            f = word_edges(tokens, context.graph, context.threads)
            f += eye_array(f.shape[0], dtype=np.float32, format="csr")
            matrices["F"] = scaled(f, settings.f_scaling, f.sum(axis=0))
        if "N" in settings.layers:
            self._fixed |= prefixed("documents", matrix_arrays(unit_rows(x).T.tocsr()))
            others, own = self._neighbors(tokens, np.arange(len(tokens)))
            matrices["N"] = others + eye_array(len(tokens), dtype=np.float32, format="csr") * own
        return {name: matrix.tocsr() for name, matrix in matrices.items()}

    def logits(self, batch: Batch) -> NDArray[np.float32]:
        logits: NDArray[np.float32] = self._learnt["logits"][batch.nodes]
        if len(new := np.flatnonzero(batch.nodes == NO_NODE)):
            logits[new] = self._inductive_logits(batch.tokens.select(new))
        return logits + self._prior.logits

    def contributions(self, document: Batch) -> Contributions | None:
        if self.settings.layers[-1] != "X":
            return None
        x, last = self._scaled_x(document.tokens), self._layers_of_new_text[-1]
        values = x.data[:, None] * self._learnt[f"messages{last}"][x.indices]
        name = "the label's prior" if self._prior.logits.any() else "no bias"
        return Contributions(x.indices, values, self._prior.logits, name)

    def state_dict(self) -> Arrays:
        learnt, fixed = prefixed("learnt", self._learnt), prefixed("fixed", self._fixed)
        return learnt | fixed | self._weigher.state_dict() | self._prior.state_dict()

    def load_state_dict(self, state: Arrays) -> None:
        self._weigher = EdgeWeigher.restore(self.context.graph, state)
        self._prior = Prior.restore(state)
        self._learnt, self._fixed = under("learnt", state), under("fixed", state)

    @property
    def _layers_of_new_text(self) -> range:
        """The layers from the last X on. All that follow it are N."""
        layers = self.settings.layers
        return range(
            max((at for at, name in enumerate(layers) if name == "X"), default=0), len(layers)
        )

    def _inductive_logits(self, tokens: Tokens) -> NDArray[np.float32]:
        first, *later = self._layers_of_new_text
        layers = self.settings.layers
        if layers[-1] == "N":
            others, own = self._neighbors(tokens, np.full(len(tokens), NO_NODE))
        edges = self._scaled_x(tokens) if layers[first] == "X" else others
        states = edges @ self._learnt[f"messages{first}"]
        for layer in later:
            message = np.maximum(states, 0) @ self._learnt[f"weights{layer}"]
            states = others @ self._learnt[f"messages{layer}"] + own * message
        return np.asarray(states)

    def _scaled_x(self, tokens: Tokens) -> csr_array:
        x = self._weigher.edges(tokens)
        return scaled(x, self.settings.x_scaling, self._fixed["column_sums"])

    def _neighbors(
        self, tokens: Tokens, nodes: NDArray[np.int64]
    ) -> tuple[csr_array, NDArray[np.float32]]:
        """The documents' rows of N over the graph's others, and their own weights as a column."""
        queries = unit_rows(self._weigher.edges(tokens))
        by_word = matrix_from(under("documents", self._fixed))

        def cosines(rows: slice) -> NDArray[np.float32]:
            block: NDArray[np.float32] = (queries[rows] @ by_word).toarray()
            inside = np.flatnonzero(nodes[rows] != NO_NODE)
            block[inside, nodes[rows][inside]] = 0
            return block

        found = knn(cosines, (len(tokens), by_word.shape[1]), self.settings.neighbors - 1)
        found = where(found, found.data > 0)
        shares = (1 / (1 + np.diff(found.indptr))).astype(np.float32)
        return with_values(found, shares[rows_of(found)]), shares[:, None]
