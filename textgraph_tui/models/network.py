"""A torch network that reads each document by itself, and groups of such networks."""

from collections.abc import Sequence
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from textgraph_tui.corpus.tokens import Indices, Tokens
from textgraph_tui.models.dropout import Dropping
from textgraph_tui.models.gradient import load_module, module_arrays, to_array
from textgraph_tui.runs.arrays import Arrays, prefixed, under

_DOCUMENTS_AT_ONCE = 128


def rounded_up(count: int) -> int:
    """To one of eight sizes in each doubling.

    The CPU's matrix library compiles a kernel for every new shape, which takes longer than using
    it. A few spare rows at the end of a batch keep the shapes few.
    """
    step = 1 << max(0, count.bit_length() - 4)
    return -(-count // step) * step


class Inputs(Protocol):
    def select(self, documents: Indices) -> Self: ...


InputsT = TypeVar("InputsT", bound=Inputs)


class Network(Dropping, Generic[InputsT]):
    """It is made from named arrays: what is known before training, or else its saved state."""

    # Parameters with a row for each word or edge. A step reads and changes only a few rows.
    tables: ClassVar[tuple[str, ...]] = ()
    # The arrays that it needs and never changes.
    constants: ClassVar[tuple[str, ...]] = ()
    batches_by_length = False

    def __init__(self, settings: Any, classes: int, arrays: Arrays) -> None:
        super().__init__(settings)
        self.fixed = {
            name: array for name, array in arrays.items() if name.split(".")[0] in self.constants
        }

    def prepare(self, tokens: Tokens) -> InputsT:
        """What `forward` takes. Training prepares its documents once, and selects each batch."""
        raise NotImplementedError

    def forward(self, inputs: InputsT) -> Tensor:
        """Documents by classes."""
        raise NotImplementedError

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def look_up(self, table: Tensor, rows: Indices) -> Tensor:
        distinct, again = np.unique(rows, return_inverse=True)
        found = nn.functional.embedding(self.tensor(distinct).long(), table, sparse=True)
        return found.index_select(0, self.tensor(again))

    @torch.no_grad()
    def score(self, tokens: Tokens) -> Tensor:
        chunks = list(tokens.chunks(_DOCUMENTS_AT_ONCE)) or [tokens]
        return torch.cat([self(self.prepare(chunk)) for chunk in chunks])

    def state(self) -> Arrays:
        return self.fixed | {name: to_array(each) for name, each in self.named_parameters()}

    @classmethod
    def restore(cls, settings: Any, classes: int, state: Arrays) -> Self:
        network = cls(settings, classes, state)
        load_module(network, {name: state[name] for name, _ in network.named_parameters()})
        return network.eval()


class Committee(nn.Module):
    """Networks that were trained apart, and a rule for joining their logits."""

    def __init__(self, members: Sequence[Network[Any]], rule: nn.Module) -> None:
        super().__init__()
        self.members, self.rule = members, rule

    def opinions(self, tokens: Tokens) -> Tensor:
        """Documents by members by classes."""
        return torch.stack([member.score(tokens) for member in self.members], dim=1)

    @torch.no_grad()
    def score(self, tokens: Tokens) -> Tensor:
        logits: Tensor = self.rule(self.opinions(tokens))
        return logits

    def state(self) -> Arrays:
        state = prefixed("rule", module_arrays(self.rule))
        for number, member in enumerate(self.members):
            state |= prefixed(f"member{number}", member.state())
        return state

    @staticmethod
    def member_states(state: Arrays) -> list[Arrays]:
        """None, for the state of a single network."""
        count = len({name.split(".")[0] for name in state if name.startswith("member")})
        return [under(f"member{number}", state) for number in range(count)]
