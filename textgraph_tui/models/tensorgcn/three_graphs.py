"""What both forms of TensorGCN do first: train an LSTM, and build three graphs over the words.

    sequential    positive PMI, as in TextGCN
    semantic      of the texts that hold both words, the share where the LSTM's states are alike
    syntactic     the share where a dependency arc joins them

These are the paper's ratios, and each graph has its own edges. The authors' code scales raw counts
instead, and in one release gives all three the PMI graph's edges. Its threshold of 0.05 relates
nearly every pair in a text, so we also limit each word to its few likest there, which keeps memory
in proportion to the tokens. The parser is spaCy's, where theirs is CoreNLP.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textgraph_tui.config.hyperparameters import LSTMSettings, ThreeGraphSettings
from textgraph_tui.corpus.batches import Batch
from textgraph_tui.corpus.encoded import EncodedCorpus
from textgraph_tui.corpus.resources.parsing import Parser
from textgraph_tui.graphs.builder import word_edges
from textgraph_tui.graphs.semantic import semantic_graph
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.graphs.syntactic import syntactic_graph
from textgraph_tui.models.base import Contributions, Model
from textgraph_tui.models.lstm import LSTM, LSTMNetwork
from textgraph_tui.nn.fold_in import bytes_to_propagate
from textgraph_tui.nn.stages import Stage, Task
from textgraph_tui.ops.matrices import matrix_arrays, matrix_from
from textgraph_tui.utils.arrays import Arrays, prefixed, under
from textgraph_tui.utils.cache import cached_arrays


class OnThreeGraphs(Model[ThreeGraphSettings]):
    # A model that is given the three graphs between words as its `word_graphs`.
    graph_model: ClassVar[type[Any]]
    # The LSTM and then the graph model. A run that is stopped early is the former.
    _current: Model[Any]

    def check_ready(self, corpus: EncodedCorpus) -> None:
        _ = self._parser

    def bytes_needed(self, size: GraphSize) -> float:
        # The two other graphs have fewer edges than that of PMI.
        return 2 * bytes_to_propagate(size, self.settings.hidden, self.context)

    def stages(self, task: Task) -> Iterator[Stage]:
        settings, threads = self.settings, self.context.threads
        texts = [text[: settings.parsed_characters] for text in task.graph_texts()]
        syntactic = syntactic_graph(texts, task.vocabulary, self._parser, threads, task.report)
        del texts

        self._current = self._new_reader()
        for stage in self._current.stages(task):
            yield replace(stage, name="LSTM")
        semantic = self._semantic_graph(task)

        sequential = word_edges(task.graph_tokens, self.context.graph, threads)
        self._current = learner = self.graph_model(settings, self.context)
        learner.word_graphs = [sequential, semantic, syntactic]
        yield from learner.stages(task)

    def logits(self, batch: Batch) -> NDArray[np.float32]:
        return self._current.logits(batch)

    def contributions(self, document: Batch) -> Contributions | None:
        return self._current.contributions(document)

    def state_dict(self) -> Arrays:
        part = "lstm" if isinstance(self._current, LSTM) else "graphs"
        return prefixed(part, self._current.state_dict())

    def load_state_dict(self, state: Arrays) -> None:
        early = under("lstm", state)
        self._current = (
            self._new_reader() if early else self.graph_model(self.settings, self.context)
        )
        self._current.load_state_dict(early or under("graphs", state))

    @cached_property
    def _parser(self) -> Parser:
        return Parser(self.settings.parser)

    def _new_reader(self) -> LSTM:
        return LSTM(LSTMSettings(epochs=self.settings.lstm_epochs), self.context)

    def _semantic_graph(self, task: Task) -> csr_array:
        assert isinstance(self._current, LSTM)
        settings, reader = self.settings, self._current.trained_network()
        assert isinstance(reader, LSTMNetwork)
        tokens = reader.prepare(task.graph_tokens)

        @torch.no_grad()
        def build() -> Arrays:
            graph = semantic_graph(
                tokens,
                lambda chunk: reader.token_states(chunk).cpu().numpy(),
                threshold=settings.similarity,
                most=settings.related,
                threads=self.context.threads,
                report=task.report,
            )
            return matrix_arrays(graph)

        arrays = (*reader.state_dict().values(), tokens.ids, tokens.offsets)
        limits = f"{settings.similarity} {settings.related}".encode()
        inputs = (limits, *(each.tobytes() for each in arrays))
        return matrix_from(cached_arrays("semantic", inputs, build))
