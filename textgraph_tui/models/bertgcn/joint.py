"""What BertGCN and its relatives share: fine-tuning, then training with a graph and a memory bank.

Batches hold labelled documents only, so a loss is always defined. The authors' code draws them from
all documents. The whole bank is computed again after each epoch, and that is what is scored.

A new text is folded into the frozen graph: it hears its words, and they do not hear it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from textgraph_tui.config.hyperparameters import JointSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.encoded import NO_NODE
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.events import Progress
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.models.bert import Bert
from textgraph_tui.nn.encoder.encoder import PaddedBatch
from textgraph_tui.nn.encoder.fine_tuning import fine_tuning, mixed_precision, update
from textgraph_tui.nn.fold_in import FrozenGraph, normalized_graph
from textgraph_tui.nn.gradient import classification_loss, load_module, module_arrays, to_array
from textgraph_tui.nn.memory_bank import GraphLayers, MemoryBank, Neighborhoods
from textgraph_tui.nn.stages import Stage, Task
from textgraph_tui.nn.upload import Upload
from textgraph_tui.utils.arrays import Arrays, prefixed, under

SettingsT = TypeVar("SettingsT", bound=JointSettings)

_DOCUMENTS_AT_ONCE = 128
_ENCODER_RATE = 0.1  # of the first stage's, as in the paper
_RATE_ALONE = 10  # of the graph layers' joint rate


def mixed(from_encoder: Tensor, from_graph: Tensor, share: float) -> Tensor:
    """The logarithm of the mixed probabilities, from two sets of logits."""
    shares = torch.tensor([1 - share, share]).log().tolist()
    return torch.logaddexp(
        from_encoder.log_softmax(dim=1) + shares[0], from_graph.log_softmax(dim=1) + shares[1]
    )


@dataclass(frozen=True)
class _Frozen:
    graph: FrozenGraph
    layers: GraphLayers
    vectors: Tensor  # the bank
    messages: Tensor


class EncoderWithGraph(Bert[SettingsT]):
    kind: ClassVar[type[GraphLayers]]
    # Until an epoch with the graph has ended, the model is its encoder alone.
    _frozen: _Frozen | None = None

    @property
    def needs_fine_tuning(self) -> bool:
        return not self.starts_trained

    def bytes_needed(self, size: GraphSize) -> float:
        return size.bytes_to_build + 4 * self.encoder.width * size.documents

    def stages(self, task: Task) -> Iterator[Stage]:
        if self.needs_fine_tuning:
            yield from super().stages(task)
        yield self._joint_stage(task)

    def logits(self, batch: Batch) -> NDArray[np.float32]:
        if self._frozen is None:
            return super().logits(batch)
        return mixed(*self._both(batch, self._frozen), self.settings.graph_share).cpu().numpy()

    def parts(self, batch: Batch) -> dict[str, NDArray[np.float32]]:
        if self._frozen is None:
            return {}
        return dict(
            zip(("encoder", "graph"), map(to_array, self._both(batch, self._frozen)), strict=True)
        )

    def state_dict(self) -> Arrays:
        if (frozen := self._frozen) is None:
            return super().state_dict()
        tables = {"bank": to_array(frozen.vectors), "messages": to_array(frozen.messages)}
        layers = prefixed("layers", module_arrays(frozen.layers))
        return super().state_dict() | tables | layers | frozen.graph.state_dict()

    def load_state_dict(self, state: Arrays) -> None:
        super().load_state_dict(state)
        self._frozen = None
        if "bank" in state:
            load_module(layers := self._new_layers(), under("layers", state))
            tables = (torch.from_numpy(state[name]) for name in ("bank", "messages"))
            self._frozen = _Frozen(
                FrozenGraph.restore(self.context, state),
                layers.eval(),
                *(each.to(self.context.device) for each in tables),
            )

    def _new_layers(self) -> GraphLayers:
        layers = self.kind(self.settings, self.encoder.width, self.context.classes)
        return layers.to(self.context.device)

    def _joint_stage(self, task: Task) -> Stage:
        settings, nodes = self.settings, task.training.batch.nodes
        adjacency, graph = normalized_graph(task, self.context)
        layers = self._new_layers()
        bank: MemoryBank = layers.bank_kind.of(
            adjacency, len(task.graph_tokens), self.context.device
        )
        pieces = self.encoder.pieces(task.graph_texts())

        def fill() -> None:
            bank.fill(
                self.encoder.vectors(
                    pieces, lambda share: task.report(Progress("Encoding every document", share))
                )
            )

        def collate(batch: NDArray[np.int64], upload: Upload) -> tuple[PaddedBatch, Neighborhoods]:
            texts = self.encoder.collate([pieces[node] for node in nodes[batch]], upload)
            return texts, bank.around(nodes[batch], upload)

        def forward(batch: tuple[PaddedBatch, Neighborhoods]) -> Tensor:
            texts, around = batch
            with mixed_precision(self.context.device):
                vectors = self.encoder(texts)
            from_graph = layers.step(bank, vectors, around)
            return mixed(self.head(vectors), from_graph, settings.graph_share)

        def before_epoch(is_first: bool) -> None:
            # Not done sooner: a run that goes on from a checkpoint has other weights by now.
            if is_first:
                with mixed_precision(self.context.device):  # this bank is never scored
                    fill()
                self._train_alone(layers, bank, task)
            elif not len(bank.vectors):
                fill()

        @torch.no_grad()
        def after_epoch() -> None:
            fill()
            self._frozen = _Frozen(graph, layers, bank.vectors, layers.all_messages(bank))

        slow = _ENCODER_RATE * self.learning_rate
        return fine_tuning(
            "joint training",
            settings.joint_epochs,
            [(self.encoder, slow), (self.head, slow), (layers, settings.graph_rate)],
            collate,
            forward,
            ([pieces[node] for node in nodes], task.training.labels),
            settings,
            self.context,
            before_epoch,
            after_epoch,
        )

    def _train_alone(self, layers: GraphLayers, bank: MemoryBank, task: Task) -> None:
        """On the frozen bank, where steps are cheap.

        Mixed with an encoder that is already right, new layers get next to no gradient for the rare
        classes. The authors' code makes up for that with 50 epochs.
        """
        steps, nodes = self.settings.graph_steps, task.training.batch.nodes
        optimizer = torch.optim.AdamW(layers.train().parameters())
        random = np.random.default_rng(self.context.seed)
        for step in range(steps):
            task.report(Progress("Training the graph layers alone", step / steps))
            batch = random.choice(len(nodes), min(len(nodes), _DOCUMENTS_AT_ONCE), replace=False)
            with Upload(self.context.device) as upload:
                around = bank.around(nodes[batch], upload)
                labels = upload(task.training.labels[batch])
            logits = layers.step(bank, bank.vectors[around.nodes], around)
            classification_loss(logits, labels).value.backward()
            update(optimizer, [_RATE_ALONE * self.settings.graph_rate], (step + 0.5) / steps)

    @torch.no_grad()
    def _both(self, batch: Batch, frozen: _Frozen) -> tuple[Tensor, Tensor]:
        """The encoder's logits and the graph's."""
        vectors = frozen.vectors[batch.nodes]
        if len(new := np.flatnonzero(batch.nodes == NO_NODE)):
            texts = batch.texts()
            vectors[new] = self.encoder.vectors(self.encoder.pieces([texts[at] for at in new]))
        # The graph may have words that the corpus's vocabulary lacks.
        tokens = Tokens(batch.tokens.ids, batch.tokens.offsets, len(frozen.messages))
        edges, loops = frozen.graph.rows(tokens)
        from_graph = vectors.new_empty(len(vectors), self.context.classes)
        for start in range(0, len(vectors), _DOCUMENTS_AT_ONCE):
            rows = slice(start, start + _DOCUMENTS_AT_ONCE)
            with Upload(vectors.device) as upload:
                around = Neighborhoods(batch.nodes[rows], edges[rows], loops[rows], upload)
            from_graph[rows] = frozen.layers(vectors[rows], around, frozen.messages[around.words])
        return self.head(vectors), from_graph
