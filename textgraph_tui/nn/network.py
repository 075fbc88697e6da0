"""Networks that classify each document on its own, and ensembles of them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import torch
from torch import Tensor, nn

from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.nn.dropout import Dropout
from textgraph_tui.nn.embedding import LazyEmbedding
from textgraph_tui.nn.gradient import load_module, module_arrays, to_array
from textgraph_tui.nn.upload import Upload
from textgraph_tui.utils.arrays import Arrays, Indices, prefixed, under

_DOCUMENTS_AT_ONCE = 128


def rounded_up(count: int) -> int:
    """The count, rounded up to one of eight sizes between powers of two.

    The CPU's matrix library compiles a kernel for every new shape, which takes longer than using
    it. Padding a batch to these sizes keeps the shapes few.
    """
    step = 1 << max(0, count.bit_length() - 4)
    return -(-count // step) * step


class Inputs(Protocol):
    """A dataset of preprocessed documents."""

    def select(self, documents: Indices) -> Self: ...


InputsT = TypeVar("InputsT", bound=Inputs)
MinibatchT = TypeVar("MinibatchT")


class Network(nn.Module, ABC, Generic[InputsT, MinibatchT]):
    """A classifier of minibatches, built from named arrays: its initial ones, or a saved state."""

    constants: ClassVar[tuple[str, ...]] = ()  # the arrays that it keeps and never trains
    batches_by_length = False  # bucket documents by length, for a network that pads
    output: nn.Linear  # the last layer

    def __init__(self, settings: Any, classes: int, arrays: Arrays) -> None:
        super().__init__()
        self.settings, self.dropout = settings, Dropout(settings.dropout)
        self.fixed = {
            name: array for name, array in arrays.items() if name.split(".")[0] in self.constants
        }

    @abstractmethod
    def prepare(self, tokens: Tokens) -> InputsT:
        """Preprocess documents. Training does this once, and selects each minibatch from it."""

    @abstractmethod
    def collate(self, inputs: InputsT, upload: Upload) -> MinibatchT:
        """All the tensors that `forward` takes, each made by `upload`."""

    @abstractmethod
    def forward(self, batch: MinibatchT) -> Tensor:
        """Logits: documents by classes."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def minibatch(self, inputs: InputsT) -> MinibatchT:
        with Upload(self.device) as upload:
            return self.collate(inputs, upload)

    @torch.no_grad()
    def logits(self, tokens: Tokens) -> Tensor:
        """`forward` for any number of documents, without gradients."""
        chunks = list(tokens.chunks(_DOCUMENTS_AT_ONCE)) or [tokens]
        return torch.cat([self(self.minibatch(self.prepare(chunk))) for chunk in chunks])

    def to_arrays(self) -> Arrays:
        return self.fixed | {
            self._key(name): to_array(each) for name, each in self.named_parameters()
        }

    @classmethod
    def restore(cls, settings: Any, classes: int, state: Arrays) -> Self:
        """The inverse of `to_arrays`, in evaluation mode."""
        network = cls(settings, classes, state)
        load_module(
            network, {name: state[network._key(name)] for name, _ in network.named_parameters()}
        )
        return network.eval()

    def _key(self, parameter: str) -> str:
        """The stored key. An embedding table has that of the array that initialises it."""
        module = parameter.rpartition(".")[0]
        return module if isinstance(self.get_submodule(module), LazyEmbedding) else parameter


class Ensemble(nn.Module):
    """Separately trained networks, and a module that combines their logits."""

    def __init__(self, members: Sequence[Network[Any, Any]], combiner: nn.Module) -> None:
        super().__init__()
        self.members, self.combiner = members, combiner

    def member_logits(self, tokens: Tokens) -> Tensor:
        """Documents by members by classes."""
        return torch.stack([member.logits(tokens) for member in self.members], dim=1)

    @torch.no_grad()
    def logits(self, tokens: Tokens) -> Tensor:
        logits: Tensor = self.combiner(self.member_logits(tokens))
        return logits

    def to_arrays(self) -> Arrays:
        state = prefixed("rule", module_arrays(self.combiner))
        for number, member in enumerate(self.members):
            state |= prefixed(f"member{number}", member.to_arrays())
        return state

    @classmethod
    def restore(
        cls, members: Sequence[Network[Any, Any]], combiner: nn.Module, state: Arrays
    ) -> Self:
        """From members that were restored from `member_states`, and an untrained combiner."""
        load_module(combiner, under("rule", state))
        return cls(members, combiner)

    @staticmethod
    def member_states(state: Arrays) -> list[Arrays]:
        """Each member's arrays. The list is empty for the state of a single network."""
        count = len({name.split(".")[0] for name in state if name.startswith("member")})
        return [under(f"member{number}", state) for number in range(count)]
