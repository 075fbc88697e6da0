"""What only some models can do. A model has a capability by having its method."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from textgraph_tui.corpus.batches import Batch
from textgraph_tui.models.base import Model
from textgraph_tui.ops.kernel_ridge import KernelRidge
from textgraph_tui.semisupervised.provenance import PoolSummary
from textgraph_tui.stages import Task
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, fields_as_arrays, with_scalars


@dataclass(frozen=True)
class OutOfFold:
    """What a model's own cross-validation predicted, as probabilities, for nodes of the graph.

    Attributes:
        nodes, probabilities: Labelled documents, each predicted without its label.
        seen: The share of a class's labels that they were predicted from.
        without_links: Their probabilities with the user's links left out, if there are any.
        is_distilled: Whether the model was fitted to the unlabelled documents' pseudo-labels.
        pool_nodes, pool_probabilities: If so, some of those, each predicted by a fit without it.
    """

    nodes: Indices
    probabilities: Floats
    seen: float = 1.0
    without_links: Floats | None = None
    is_distilled: bool = False
    pool_nodes: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    pool_probabilities: Floats = field(default_factory=lambda: np.empty((0, 0), np.float32))

    def renumbered(self, numbers: Indices) -> Self:
        """With each node replaced by its entry in `numbers`."""
        return replace(self, nodes=numbers[self.nodes], pool_nodes=numbers[self.pool_nodes])

    def state_dict(self) -> Arrays:
        return fields_as_arrays(self)

    @classmethod
    def restore(cls, state: Arrays) -> Self:
        return cls(**with_scalars(state, "seen", "is_distilled"))


@runtime_checkable
class CrossValidates(Protocol):
    def out_of_fold(self) -> OutOfFold | None:
        """The predictions of its own cross-validation. It is asked before `end_training`."""


@runtime_checkable
class KeepsPartialFit(Protocol):
    def keep_partial_fit(self) -> bool:
        """Adopt what was fitted before an interrupt in the first epoch, if that can predict."""


@runtime_checkable
class Refittable(Protocol):
    def refitted(self, task: Task, *, extends: bool) -> Model[Any]:
        """A new model with this one's selected settings and calibration, fitted to another task.

        It is asked after `end_training`, if the model's row of the catalog says `refits`.

        Args:
            extends: Whether the task has this model's labels and nodes, and only adds to them.
        """


@runtime_checkable
class Compressible(Protocol):
    def compressor(self, sample: Batch) -> Callable[[float], Arrays]:
        """A function from a coarseness, of 1 or more, to a smaller state.

        The model has a `shareable_state`. `sample` has training documents as new text, in random
        order.
        """


@runtime_checkable
class HasUnsupervisedVectors(Protocol):
    def unsupervised_vectors(self, batch: Batch) -> Floats | None:
        """Document vectors that owe nothing to the labels."""


@runtime_checkable
class PropagatesLabels(Protocol):
    def propagated_pool(self) -> PoolSummary | None:
        """The graph and the labels that were propagated over it, if any were."""


@runtime_checkable
class HasKernel(Protocol):
    def kernel(self) -> KernelRidge | None:
        """The term of its logits that is a kernel over `frozen_embeddings`, if it has one."""


@runtime_checkable
class HasParts(Protocol):
    def parts(self, batch: Batch) -> dict[str, Floats]:
        """Each component's own logits by name, for a model that mixes several."""


@runtime_checkable
class HasAttachments(Protocol):
    def attachments(self) -> dict[str, Any]:
        """JSON values that the run keeps beside the weights, each as NAME.json."""


@runtime_checkable
class HasFrozenEncoder(Protocol):
    def frozen_embeddings(self, batch: Batch) -> Floats | None:
        """The documents' unit vectors from its encoder, if it was given one."""


def frozen_embeddings(model: Model[Any], batch: Batch) -> Floats | None:
    """The documents' unit vectors from the model's frozen encoder, if it has one."""
    return model.frozen_embeddings(batch) if isinstance(model, HasFrozenEncoder) else None
