"""MfeGCN: Yang and Liu 2024. No code was found, so this follows the paper's prose.

It is BertGCN with ReLU and BM25+ edges. Each training document also has a twin, in which every word
gives way to the WordNet synonym that is commonest in the training texts. The twins keep their
labels and join both stages, and the words that they bring become nodes. docs/transformers.md lists
the choices that the paper leaves open.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
from torch import nn

from textgraph_tui.config.hyperparameters import MfeGCNSettings
from textgraph_tui.corpus.batches import Batch, Examples
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.resources.synonym_replacement import SynonymReplacement, rewritten
from textgraph_tui.corpus.resources.wordnet import WordNet
from textgraph_tui.corpus.text.tokens import Tokens
from textgraph_tui.events import Notice, Progress
from textgraph_tui.models.bertgcn.joint import EncoderWithGraph
from textgraph_tui.models.bertgcn.model import Convolutions
from textgraph_tui.nn.stages import Stage, Task


def with_twins(task: Task, rewriting: SynonymReplacement) -> Task:
    """The twins are the graph's last documents."""
    originals, tokenizer = task.training.batch, task.vocabulary.tokenizer
    twins = rewriting.tokens(originals.tokens)
    texts = [rewritten(text, rewriting.synonyms, tokenizer) for text in originals.texts()]

    def then_twins(tokens: Tokens) -> Tokens:
        offsets = np.concatenate([tokens.offsets, len(tokens.ids) + twins.offsets[1:]])
        return Tokens(np.concatenate([tokens.ids, twins.ids]), offsets, twins.vocabulary_size)

    nodes = np.concatenate([originals.nodes, len(task.graph_tokens) + np.arange(len(twins))])
    both = Batch(then_twins(originals.tokens), nodes, lambda: originals.texts() + texts)
    return replace(
        task,
        graph_tokens=then_twins(task.graph_tokens),
        training=Examples(both, np.tile(task.training.labels, 2)),
        vocabulary=rewriting.vocabulary,
        graph_texts=lambda: task.graph_texts() + texts,
    )


class RectifiedConvolutions(Convolutions):
    activation = nn.ReLU


class MfeGCN(EncoderWithGraph[MfeGCNSettings]):
    kind = RectifiedConvolutions

    @property
    def needs_fine_tuning(self) -> bool:
        """An earlier run's encoder has not read the twins."""
        return self.settings.twins or super().needs_fine_tuning

    def check_ready(self, corpus: EncodedCorpus) -> None:
        if self.settings.twins:
            _ = self._wordnet
        super().check_ready(corpus)

    def stages(self, task: Task) -> Iterator[Stage]:
        if self.settings.twins:
            task.report(Progress("Choosing synonyms"))
            training = task.training.batch.tokens
            self.rewriting = SynonymReplacement.choose(
                training, task.vocabulary, self._wordnet.synonyms
            )
            del self._wordnet
            if not self.rewriting.synonyms:
                task.report(Notice("WordNet, which is English, has no synonym for any word here."))
            task = with_twins(task, self.rewriting)
        yield from super().stages(task)

    @cached_property
    def _wordnet(self) -> WordNet:
        return WordNet()
