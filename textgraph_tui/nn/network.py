"""A torch network that reads each document by itself, and groups of such networks."""

from collections.abc import Sequence
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import torch
from torch import Tensor, nn

from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.nn.dropout import Dropping
from textgraph_tui.nn.embedding import LazyEmbedding
from textgraph_tui.nn.gradient import load_module, module_arrays, to_array
from textgraph_tui.nn.upload import Upload
from textgraph_tui.utils.arrays import Arrays, Indices, prefixed, under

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
MinibatchT = TypeVar("MinibatchT")


class Network(Dropping, Generic[InputsT, MinibatchT]):
    """It is made from named arrays: what is known before training, or else its saved state."""

    # The arrays that it needs and never changes.
    constants: ClassVar[tuple[str, ...]] = ()
    batches_by_length = False

    def __init__(self, settings: Any, classes: int, arrays: Arrays) -> None:
        super().__init__(settings)
        self.fixed = {
            name: array for name, array in arrays.items() if name.split(".")[0] in self.constants
        }

    def prepare(self, tokens: Tokens) -> InputsT:
        """Each document's inputs. Training prepares them once, and selects each minibatch."""
        raise NotImplementedError

    def collate(self, inputs: InputsT, upload: Upload) -> MinibatchT:
        """All the tensors that `forward` takes."""
        raise NotImplementedError

    def forward(self, batch: MinibatchT) -> Tensor:
        """Documents by classes."""
        raise NotImplementedError

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def minibatch(self, tokens: Tokens) -> MinibatchT:
        with Upload(self.device) as upload:
            return self.collate(self.prepare(tokens), upload)

    @torch.no_grad()
    def score(self, tokens: Tokens) -> Tensor:
        chunks = list(tokens.chunks(_DOCUMENTS_AT_ONCE)) or [tokens]
        return torch.cat([self(self.minibatch(chunk)) for chunk in chunks])

    def to_arrays(self) -> Arrays:
        return self.fixed | {
            self._key(name): to_array(each) for name, each in self.named_parameters()
        }

    @classmethod
    def restore(cls, settings: Any, classes: int, state: Arrays) -> Self:
        network = cls(settings, classes, state)
        load_module(
            network, {name: state[network._key(name)] for name, _ in network.named_parameters()}
        )
        return network.eval()

    def _key(self, parameter: str) -> str:
        """An embedding table has the key of the array that it starts from."""
        module = parameter.rpartition(".")[0]
        return module if isinstance(self.get_submodule(module), LazyEmbedding) else parameter


class Ensemble(nn.Module):
    """Networks that were trained apart, and a rule for joining their logits."""

    def __init__(self, members: Sequence[Network[Any, Any]], rule: nn.Module) -> None:
        super().__init__()
        self.members, self.rule = members, rule

    def opinions(self, tokens: Tokens) -> Tensor:
        """Documents by members by classes."""
        return torch.stack([member.score(tokens) for member in self.members], dim=1)

    @torch.no_grad()
    def score(self, tokens: Tokens) -> Tensor:
        logits: Tensor = self.rule(self.opinions(tokens))
        return logits

    def to_arrays(self) -> Arrays:
        state = prefixed("rule", module_arrays(self.rule))
        for number, member in enumerate(self.members):
            state |= prefixed(f"member{number}", member.to_arrays())
        return state

    @staticmethod
    def member_states(state: Arrays) -> list[Arrays]:
        """None, for the state of a single network."""
        count = len({name.split(".")[0] for name in state if name.startswith("member")})
        return [under(f"member{number}", state) for number in range(count)]
