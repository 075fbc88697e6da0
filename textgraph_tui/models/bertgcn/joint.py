"""The base of BertGCN, BertGAT and MfeGCN: an encoder's probabilities mixed with a graph's.

In the second stage the encoder and the graph layers train together. Batches hold labelled documents
only, so a loss is always defined. The whole memory bank is computed again after each epoch, and
that is what is scored.

A new text is folded into the frozen graph: it gets its words' messages, and sends them none.
"""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from textgraph_tui.config.hyperparameters import JointSettings
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.events import Progress
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.models.bert import Bert
from textgraph_tui.nn.criterion import criterion_for
from textgraph_tui.nn.encoder.encoder import PaddedBatch, mixed_precision
from textgraph_tui.nn.encoder.fine_tuning import fine_tuning, scheduled_step
from textgraph_tui.nn.fold_in import FoldIn
from textgraph_tui.nn.full_graph import normalized_adjacency
from textgraph_tui.nn.gradient import add_prior, load_module, module_arrays, to_array
from textgraph_tui.nn.memory_bank import GraphLayers, MemoryBank, Neighborhoods
from textgraph_tui.nn.upload import Upload
from textgraph_tui.stages import Stage, Task
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, prefixed, under

GRAPH_BATCH_SIZE = 128  # where the encoder does not run
_ENCODER_RATE = 0.1  # of the first stage's, as in the paper
_PRETRAINING_RATE = 10  # of the graph layers' joint rate

SettingsT = TypeVar("SettingsT", bound=JointSettings)

_SHARES = [tenths / 10 for tenths in range(11)]  # the candidates for λ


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


class EncoderWithGraph(Bert[SettingsT]):
    layers_class: ClassVar[type[GraphLayers]]
    # Until an epoch with the graph has ended, the model is its encoder alone.
    _frozen: FrozenGraphLayers | None = None
    _selected_share: float | None = None
    # Held from the joint stage's start until `calibrate`: that stage, and the encoder before it.
    _unselected: tuple[JointTraining, Arrays] | None = None
    _finding: str | None = None

    @property
    def needs_fine_tuning(self) -> bool:
        return not self.starts_trained

    def bytes_needed(self, size: GraphSize) -> float:
        return size.bytes_to_build + 4 * self.encoder.width * size.documents

    def stages(self, task: Task) -> Iterator[Stage]:
        if self.needs_fine_tuning:
            yield from super().stages(task)
        training = JointTraining(self, self._new_layers, task)
        if self.settings.select_share:
            self._unselected = training, super().state_dict()
        yield training.stage(self._freeze)

    def calibrate(self, validation: Examples) -> None:
        """Choose λ by validation accuracy, with the first stage's encoder as another candidate."""
        unselected, self._unselected = self._unselected, None
        if unselected is None or self._frozen is None:
            return
        (training, first_stage), label_space = unselected, self.context.label_space

        def score(logits: Floats) -> tuple[float, float]:
            scored = label_space.probabilities(logits), validation.labels
            return label_space.accuracy(*scored), -label_space.loss(*scored)

        both = self._both_logits(validation.batch, self._frozen)
        best, share = max((score(self._mixed(both, each)), each) for each in _SHARES)
        joint = super().state_dict()
        super().load_state_dict(first_stage)
        if score(super().logits(validation.batch)) > best:
            self._frozen, self._selected_share = training.freeze(self._frozen.layers), 0.0
            self._finding = "The encoder validated best before joint training, and is used alone."
        else:
            super().load_state_dict(joint)
            self._selected_share = share
            self._finding = f"Validation chose λ = {share:g} as the graph's share."

    def findings(self) -> list[str]:
        return [self._finding] if self._finding else []

    def logits(self, batch: Batch) -> Floats:
        if self._frozen is None:
            return super().logits(batch)
        share = self.settings.graph_share if self._selected_share is None else self._selected_share
        return self._mixed(self._both_logits(batch, self._frozen), share)

    def parts(self, batch: Batch) -> dict[str, Floats]:
        if self._frozen is None:
            return {}
        from_encoder, from_graph = map(to_array, self._both_logits(batch, self._frozen))
        return {"encoder": from_encoder, "graph": from_graph}

    def state_dict(self) -> Arrays:
        state = super().state_dict()
        if (frozen := self._frozen) is not None:
            state |= {"bank": to_array(frozen.bank), "messages": to_array(frozen.messages)}
            state |= prefixed("layers", module_arrays(frozen.layers)) | frozen.fold_in.state_dict()
        if self._selected_share is not None:
            state["graph_share"] = np.array([self._selected_share])
        return state

    def shareable_state(self, corpus: EncodedCorpus) -> Arrays:
        state = super().shareable_state(corpus)
        if "bank" in state:  # a text can be roughly recovered from its embedding
            state["bank"] = np.zeros_like(state["bank"][:1])
        return state

    def load_state_dict(self, state: Arrays) -> None:
        super().load_state_dict(state)
        self._selected_share = state["graph_share"].item() if "graph_share" in state else None
        self._frozen = None
        if "bank" in state:
            load_module(layers := self._new_layers(), under("layers", state))
            tables = (torch.from_numpy(state[name]) for name in ("bank", "messages"))
            self._frozen = FrozenGraphLayers(
                FoldIn.restore(self.context, state),
                layers.eval(),
                *(each.to(self.context.device) for each in tables),
            )

    def _freeze(self, frozen: FrozenGraphLayers) -> None:
        self._frozen = frozen

    def _new_layers(self) -> GraphLayers:
        layers = self.layers_class(self.settings, self.encoder.width, self.context.classes)
        return layers.to(self.context.device)

    def _mixed(self, both: tuple[Tensor, Tensor], share: float) -> Floats:
        return to_array(criterion_for(self.context.label_space).mix(both, [1 - share, share]))

    @torch.no_grad()
    def _both_logits(self, batch: Batch, frozen: FrozenGraphLayers) -> tuple[Tensor, Tensor]:
        """The encoder's logits and the graph's."""

        def encode(new: Indices) -> Tensor:
            texts = batch.texts()
            return self.encoder.vectors(self.encoder.pieces([texts[at] for at in new]))

        rows = frozen.fold_in.rows(batch)
        vectors = rows.own_states(frozen.bank, encode)
        from_graph = vectors.new_empty(len(vectors), self.context.classes)
        for start in range(0, len(vectors), GRAPH_BATCH_SIZE):
            chunk = slice(start, start + GRAPH_BATCH_SIZE)
            with Upload(vectors.device) as upload:
                around = Neighborhoods(rows.select(chunk), upload)
            messages = frozen.messages[around.words]
            from_graph[chunk] = frozen.layers.document_logits(vectors[chunk], around, messages)
        return self.head(vectors), from_graph
