"""The second stage of BertGCN and its relatives: the encoder and the graph layers train together.

Batches hold labelled documents only, so a loss is always defined. The whole memory bank is computed
again after each epoch, and that is what is scored.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from textgraph_tui.events import Progress
from textgraph_tui.models.bert import Bert
from textgraph_tui.nn.criterion import criterion_for
from textgraph_tui.nn.encoder.encoder import PaddedBatch
from textgraph_tui.nn.encoder.fine_tuning import fine_tuning, scheduled_step
from textgraph_tui.nn.encoder.precision import mixed_precision
from textgraph_tui.nn.fold_in import FoldIn
from textgraph_tui.nn.full_graph import normalized_adjacency
from textgraph_tui.nn.gradient import add_prior
from textgraph_tui.nn.memory_bank import GraphLayers, MemoryBank, Neighborhoods
from textgraph_tui.nn.upload import Upload
from textgraph_tui.stages import Stage, Task
from textgraph_tui.utils.arrays import Indices

GRAPH_BATCH_SIZE = 128  # where the encoder does not run
_ENCODER_RATE = 0.1  # of the first stage's, as in the paper
_PRETRAINING_RATE = 10  # of the graph layers' joint rate


class FrozenGraphLayers(NamedTuple):
    """What prediction needs of the graph."""

    fold_in: FoldIn
    layers: GraphLayers
    bank: Tensor  # documents by the encoder's width
    messages: Tensor  # words by classes


class JointTraining:
    def __init__(self, model: Bert[Any], new_layers: Callable[[], GraphLayers], task: Task) -> None:
        self._model, self._task, context = model, task, model.context
        self._criterion = criterion_for(context.label_space)
        adjacency, self._fold_in = normalized_adjacency(task, context)
        self._layers = layers = new_layers()
        add_prior(layers.output_bias, task.training.labels, context)
        self._bank: MemoryBank = layers.bank_class.of(
            adjacency, len(task.graph_tokens), context.device
        )
        self._pieces = model.encoder.pieces(task.graph_texts())

    def stage(self, on_epoch: Callable[[FrozenGraphLayers], None]) -> Stage:
        model, training = self._model, self._task.training
        settings, rate = model.settings, _ENCODER_RATE * model.learning_rate
        return fine_tuning(
            "joint training",
            settings.joint_epochs,
            [(model.encoder, rate), (model.head, rate), (self._layers, settings.graph_rate)],
            self._collate,
            self._forward,
            ([self._pieces[node] for node in training.batch.nodes], training),
            settings,
            model.context,
            self._before_epoch,
            lambda: on_epoch(self.freeze(self._layers)),
        )

    @torch.no_grad()
    def freeze(self, layers: GraphLayers) -> FrozenGraphLayers:
        """These layers, over a bank from the model's present encoder."""
        self._fill_bank()
        bank = self._bank
        return FrozenGraphLayers(self._fold_in, layers, bank.vectors, layers.all_messages(bank))

    def _collate(self, batch: Indices, upload: Upload) -> tuple[PaddedBatch, Neighborhoods]:
        nodes = self._task.training.batch.nodes[batch]
        texts = self._model.encoder.collate([self._pieces[node] for node in nodes], upload)
        return texts, self._bank.around(nodes, upload)

    def _forward(self, batch: tuple[PaddedBatch, Neighborhoods]) -> Tensor:
        (texts, around), model = batch, self._model
        with mixed_precision(model.context.device):
            vectors = model.encoder(texts)
        from_graph, share = (
            self._layers.step(self._bank, vectors, around),
            model.settings.graph_share,
        )
        return self._criterion.mix([model.head(vectors), from_graph], [1 - share, share])

    def _before_epoch(self, is_first: bool) -> None:
        # Not done sooner: a resumed run has loaded other weights by now.
        if is_first:
            with mixed_precision(self._model.context.device):  # this bank is never scored
                self._fill_bank()
            self._pretrain_layers()
        elif not len(self._bank.vectors):
            self._fill_bank()

    def _fill_bank(self) -> None:
        def progress(share: float) -> None:
            self._task.report(Progress("Encoding every document", share))

        self._bank.fill(self._model.encoder.vectors(self._pieces, progress))

    def _pretrain_layers(self) -> None:
        """Train the graph layers alone on the frozen bank, where steps are cheap.

        In a mixture with an encoder that already fits, new layers get almost no gradient.
        """
        settings, context, training = self._model.settings, self._model.context, self._task.training
        steps, nodes, bank = settings.graph_steps, training.batch.nodes, self._bank
        optimizer = torch.optim.AdamW(self._layers.train().parameters())
        random = np.random.default_rng(context.seed)
        for step in range(steps):
            self._task.report(Progress("Training the graph layers alone", step / steps))
            batch = random.choice(len(nodes), min(len(nodes), GRAPH_BATCH_SIZE), replace=False)
            with Upload(context.device) as upload:
                around = bank.around(nodes[batch], upload)
                targets = list(map(upload, training.targets(batch)))
            logits = self._layers.step(bank, bank.vectors[around.nodes], around)
            self._criterion(logits, *targets).value.backward()
            rate = _PRETRAINING_RATE * settings.graph_rate
            scheduled_step(optimizer, [rate], (step + 0.5) / steps)
