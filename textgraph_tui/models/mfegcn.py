"""MfeGCN: Yang and Liu 2024. No code was found, so this follows the paper's prose.

It is BertGCN with ReLU, BM25+ edges and data augmentation by synonym replacement:

    w → argmax_{s ∈ WordNet synonyms of w} count(s)        counted over the training texts

Each training document gets one augmented copy (`twins`). The copies keep their labels and join both
stages, and the words that they add become nodes. docs/transformers.md lists the choices that the
paper leaves open.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from torch import nn

from textgraph_tui.config.hyperparameters import MfeGCNSettings
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.resources.synonyms import SynonymReplacement, WordNet, rewritten
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.events import Notice, Progress
from textgraph_tui.models.bertgcn.joint import EncoderWithGraph
from textgraph_tui.models.bertgcn.model import Convolutions
from textgraph_tui.stages import Stage, Task


def augmented(task: Task, replacement: SynonymReplacement) -> Task:
    """The task with the augmented copies as the graph's last documents."""
    originals, tokenizer = task.training.batch, task.vocabulary.tokenizer
    copies = replacement.tokens(originals.tokens)
    texts = [rewritten(text, replacement.synonyms, tokenizer) for text in originals.texts()]

    def then_copies(tokens: Tokens) -> Tokens:
        offsets = np.concatenate([tokens.offsets, len(tokens.ids) + copies.offsets[1:]])
        return Tokens(np.concatenate([tokens.ids, copies.ids]), offsets, copies.vocabulary_size)

    nodes = np.concatenate([originals.nodes, len(task.graph_tokens) + np.arange(len(copies))])
    both = Batch(then_copies(originals.tokens), nodes, lambda: originals.texts() + texts)
    labels, *weights = (np.concatenate([each] * 2) for each in task.training.targets())
    return replace(
        task,
        graph_tokens=then_copies(task.graph_tokens),
        training=Examples(both, labels, None, *weights),
        vocabulary=replacement.vocabulary,
        graph_texts=lambda: task.graph_texts() + texts,
    )


class ReLUConvolutions(Convolutions):
    activation = nn.ReLU


class MfeGCN(EncoderWithGraph[MfeGCNSettings]):
    layers_class = ReLUConvolutions
    _replacement: SynonymReplacement | None = None

    @property
    def needs_fine_tuning(self) -> bool:
        """Whether to fine-tune first.

        An earlier run's encoder has not seen the augmented copies.
        """
        return self.settings.twins or super().needs_fine_tuning

    def check_ready(self, corpus: EncodedCorpus) -> None:
        if self.settings.twins:
            _ = self._wordnet
        super().check_ready(corpus)

    def stages(self, task: Task) -> Iterator[Stage]:
        if self.settings.twins:
            task.report(Progress("Choosing synonyms"))
            training = task.training.batch.tokens
            self._replacement = SynonymReplacement.choose(
                training, task.vocabulary, self._wordnet.synonyms
            )
            del self._wordnet
            if not self._replacement.synonyms:
                task.report(Notice("WordNet, which is English, has no synonym for any word here."))
            task = augmented(task, self._replacement)
        yield from super().stages(task)

    def attachments(self) -> dict[str, Any]:
        return {"synonyms": self._replacement.synonyms} if self._replacement else {}

    def record_fields(self) -> dict[str, Any]:
        return {"added_words": self._replacement.added_words} if self._replacement else {}

    @cached_property
    def _wordnet(self) -> WordNet:
        return WordNet()
