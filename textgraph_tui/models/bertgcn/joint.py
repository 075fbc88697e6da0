"""The base of BertGCN, BertGAT and MfeGCN: an encoder's probabilities mixed with a graph's.

A new text is folded into the frozen graph: it gets its words' messages, and sends them none.
"""

from collections.abc import Iterator
from typing import ClassVar, TypeVar

import numpy as np
import torch
from torch import Tensor

from textgraph_tui.config.hyperparameters import JointSettings
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.models.bert import Bert
from textgraph_tui.models.bertgcn.joint_training import (
    GRAPH_BATCH_SIZE,
    FrozenGraphLayers,
    JointTraining,
)
from textgraph_tui.nn.criterion import criterion_for
from textgraph_tui.nn.fold_in import FoldIn
from textgraph_tui.nn.gradient import load_module, module_arrays, to_array
from textgraph_tui.nn.memory_bank import GraphLayers, Neighborhoods
from textgraph_tui.nn.upload import Upload
from textgraph_tui.stages import Stage, Task
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, prefixed, under

SettingsT = TypeVar("SettingsT", bound=JointSettings)

_SHARES = [tenths / 10 for tenths in range(11)]  # the candidates for λ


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
