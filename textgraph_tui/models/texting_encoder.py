"""TextING over a frozen encoder's token states, in place of word vectors.

    x   a text's subword tokens by the encoder's width: its last layer's states

The nodes are token positions, each linked to those within `reach`. The rest is `texting`'s network.
The encoder is never trained, so training encodes each text once. States are held in float16.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from textgraph_tui.config.hyperparameters import TextINGEncoderSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.graphs.document_graphs import DocumentGraphs
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.models.base import Model
from textgraph_tui.models.texting import TextINGBatch, TextINGNetwork
from textgraph_tui.nn.encoder.encoder import Encoder
from textgraph_tui.nn.minibatch import MinibatchMixin
from textgraph_tui.nn.network import Network, rounded_up
from textgraph_tui.nn.upload import Upload
from textgraph_tui.stages import Task
from textgraph_tui.utils.arrays import Arrays, Floats, Indices, prefixed, under

States = NDArray[np.float16]  # a text's tokens by the encoder's width


@dataclass(frozen=True)
class TokenGraphs(DocumentGraphs):
    states: Sequence[States] = ()  # of each document

    def select(self, documents: Indices) -> Self:
        return replace(super().select(documents), states=[self.states[at] for at in documents])


class TokenGraphNetwork(TextINGNetwork):
    """TextING's network, with minibatches that hold the nodes' states in place of word ids."""

    def collate(self, graphs: DocumentGraphs, upload: Upload) -> TextINGBatch:
        assert isinstance(graphs, TokenGraphs)
        states = np.concatenate(graphs.states)
        padded = np.resize(states, (rounded_up(len(states)), states.shape[1]))
        return super().collate(graphs, upload)._replace(nodes=upload(padded))

    def node_features(self, nodes: Tensor) -> Tensor:
        return nodes


class TextINGWithEncoder(MinibatchMixin, Model[TextINGEncoderSettings]):
    network_class = TokenGraphNetwork
    _encoder: Encoder
    _encoder_arrays: Arrays | None = None  # made once, since the encoder is frozen
    _states: dict[str, States] | None = None  # by text, until training ends

    def check_ready(self, corpus: EncodedCorpus) -> None:
        settings = self.settings
        encoder = Encoder.pretrained(
            self.context.encoder, settings.max_tokens, "mean", settings.prefix
        )
        self._adopt(encoder)
        self._encoder_arrays, self._states = encoder.to_arrays(), {}
        self.encoder_details = replace(encoder.details, pooling="")

    def bytes_needed(self, size: GraphSize) -> float:
        tokens = min(size.tokens, self.settings.max_tokens * size.documents)
        return 2 * self._encoder.width * tokens

    def initial_arrays(self, task: Task) -> Arrays:
        return {"vectors": np.empty((0, self._encoder.width), np.float16)}  # only for their width

    def prepare(self, network: Network[Any, Any], batch: Batch) -> TokenGraphs:
        texts, known = batch.texts(), {} if self._states is None else self._states
        new = [text for text in dict.fromkeys(texts) if text not in known]
        known.update(zip(new, self._encoder.token_states(self._encoder.pieces(new)), strict=True))
        states = [known[text] for text in texts]
        offsets = np.cumsum([0, *map(len, states)])
        graphs = network.prepare(
            Tokens(np.arange(offsets[-1], dtype=np.int32), offsets, offsets[-1])
        )
        return TokenGraphs(graphs.nodes, graphs.edges, states)

    @torch.no_grad()
    def logits(self, batch: Batch) -> Floats:
        network, size = self.trained_network(), self.settings.batch_size
        graphs, documents = self.prepare(network, batch), np.arange(len(batch.nodes))
        chunks = map(graphs.select, np.split(documents, range(size, len(documents), size)))
        return torch.cat([network(network.minibatch(each)) for each in chunks]).cpu().numpy()

    def end_training(self) -> None:
        self._states = None

    def word_vectors(self) -> None:
        return None

    def state_dict(self) -> Arrays:
        return super().state_dict() | prefixed("encoder", self._encoder_arrays or {})

    def load_state_dict(self, state: Arrays) -> None:
        super().load_state_dict(state)
        if self._encoder_arrays is None:
            self._encoder_arrays = under("encoder", state)
            self._adopt(Encoder.restore(self._encoder_arrays))

    def _adopt(self, encoder: Encoder) -> None:
        self._encoder = encoder.to(self.context.device)
        encoder.bfloat16_inference = self.settings.bfloat16_inference
