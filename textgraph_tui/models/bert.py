"""A fine-tuned encoder: Devlin et al. 2019, https://arxiv.org/abs/1810.04805.

    z = x W + b        x: the pooled last-layer states, documents by the encoder's width

It trains with AdamW, and with the linear warm-up and decay of the BERT paper.
"""

from collections.abc import Iterator
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from textgraph_tui.config.hyperparameters import BertSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.models.base import Model
from textgraph_tui.nn.dropout import use_fast_dropout
from textgraph_tui.nn.encoder.encoder import Encoder, PaddedBatch, mixed_precision
from textgraph_tui.nn.encoder.fine_tuning import fine_tuning
from textgraph_tui.nn.gradient import add_prior, load_module, module_arrays, to_array
from textgraph_tui.nn.upload import Upload
from textgraph_tui.stages import Stage, Task
from textgraph_tui.utils.arrays import Arrays, prefixed, under

SettingsT = TypeVar("SettingsT", bound=BertSettings)

# The usual rates fall with the square of the width: 2.5e-5 for BERT-base.
_RATE_TIMES_WIDTH_SQUARED = 1e-4 * 384**2
_HIGHEST_RATE = 3e-3
# Of the encoder's rate, since only the head is not pretrained.
_HEAD_RATE = 10


class Bert(Model[SettingsT]):
    encoder: Encoder
    head: nn.Linear

    def check_ready(self, corpus: EncodedCorpus) -> None:
        settings, name = self.settings, self.context.encoder
        if self.context.initial_state:
            self.load_state_dict(self.context.initial_state)
        else:
            self._adopt(
                Encoder.pretrained(name, settings.max_tokens, settings.pooling, settings.prefix)
            )

    @property
    def starts_trained(self) -> bool:
        return self.context.initial_state is not None

    @property
    def learning_rate(self) -> float:
        width: int = self.encoder.network.config.hidden_size
        usual = min(_RATE_TIMES_WIDTH_SQUARED / width**2, _HIGHEST_RATE)
        return self.settings.learning_rate or usual

    def stages(self, task: Task) -> Iterator[Stage]:
        pieces = self.encoder.pieces(task.training.batch.texts())
        if not self.starts_trained:
            add_prior(self.head.bias, task.training.labels, self.context)

        def collate(batch: NDArray[np.int64], upload: Upload) -> PaddedBatch:
            return self.encoder.collate([pieces[at] for at in batch], upload)

        def forward(texts: PaddedBatch) -> Tensor:
            with mixed_precision(self.context.device):
                vectors = self.encoder(texts)
            logits: Tensor = self.head(vectors)
            return logits

        yield fine_tuning(
            "fine-tuning",
            self.settings.epochs,
            [(self.encoder, self.learning_rate), (self.head, _HEAD_RATE * self.learning_rate)],
            collate,
            forward,
            (pieces, task.training),
            self.settings,
            self.context,
        )

    @torch.no_grad()
    def logits(self, batch: Batch) -> NDArray[np.float32]:
        logits: Tensor = self.head(self.encoder.vectors(self.encoder.pieces(batch.texts())))
        return logits.cpu().numpy()

    def document_vectors(self, batch: Batch) -> NDArray[np.float32]:
        return to_array(self.encoder.vectors(self.encoder.pieces(batch.texts())))

    def state_dict(self) -> Arrays:
        return prefixed("encoder", self.encoder.to_arrays()) | prefixed(
            "head", module_arrays(self.head)
        )

    def load_state_dict(self, state: Arrays) -> None:
        if hasattr(self, "encoder"):
            self.encoder.load_weights(under("encoder", state))
        else:
            self._adopt(Encoder.restore(under("encoder", state)))
        load_module(self.head, under("head", state))

    def _adopt(self, encoder: Encoder) -> None:
        self.head = nn.Linear(encoder.width, self.context.classes).to(self.context.device)
        self.encoder = encoder.to(self.context.device)
        self.encoder_details = encoder.details
        encoder.bfloat16_inference = self.settings.bfloat16_inference
        encoder.unpadded = self.settings.unpadded
        if encoder.unpadded:
            use_fast_dropout(encoder.network)
