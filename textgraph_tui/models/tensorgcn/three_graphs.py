"""The first stage of both forms of TensorGCN: train an LSTM, and build three word graphs.

    sequential    positive PMI, as in TextGCN
    semantic      of the texts with both words, the share where their LSTM states are similar
    syntactic     of the texts with both words, the share where a dependency arc joins them

The authors' cosine threshold of 0.05 relates nearly every pair in a text, so we also limit each
word to its few nearest there, which keeps memory in proportion to the tokens.
"""

from collections.abc import Callable, Iterator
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
from textgraph_tui.corpus.resources.spacy_models import Parser
from textgraph_tui.graphs.builder import word_edges
from textgraph_tui.graphs.sizes import GraphSize
from textgraph_tui.graphs.tensorgcn_graphs import semantic_graph, syntactic_graph
from textgraph_tui.models.base import Contributions, Model
from textgraph_tui.models.lstm import LSTM, LSTMNetwork
from textgraph_tui.nn.full_graph import bytes_to_propagate
from textgraph_tui.nn.gradient import start_torch
from textgraph_tui.ops.matrices import matrix_arrays, matrix_from
from textgraph_tui.stages import Stage, Task
from textgraph_tui.utils.arrays import Arrays, prefixed, under
from textgraph_tui.utils.cache import cached_arrays


class OnThreeGraphs(Model[ThreeGraphSettings]):
    # The second stage, which gets the graphs by name as its `word_graphs`.
    graph_model: ClassVar[type[Any]]
    # The LSTM and then the graph model. A run that is stopped early is the former.
    _current: Model[Any]

    def check_ready(self, corpus: EncodedCorpus) -> None:
        if "syntactic" in self.settings.graphs:
            _ = self._parser

    def bytes_needed(self, size: GraphSize) -> float:
        # The two other graphs have fewer edges than that of PMI.
        return 2 * bytes_to_propagate(size, self.settings.hidden, self.context)

    def stages(self, task: Task) -> Iterator[Stage]:
        settings, context, graphs = self.settings, self.context, {}
        if "syntactic" in settings.graphs:
            graphs["syntactic"] = self._syntactic_graph(task)
        if "semantic" in settings.graphs:
            self._current = self._new_lstm()
            for stage in self._current.stages(task):
                yield replace(stage, name="LSTM")
            graphs["semantic"] = self._semantic_graph(task)
        else:
            start_torch(context)
        graphs["sequential"] = word_edges(task.graph_tokens, context.graph, context.threads)

        self._current = graph_model = self.graph_model(settings, context)
        graph_model.word_graphs = graphs
        yield from graph_model.stages(task)

    def logits(self, batch: Batch) -> NDArray[np.float32]:
        return self._current.logits(batch)

    def contributions(self, document: Batch) -> Contributions | None:
        return self._current.contributions(document)

    def state_dict(self) -> Arrays:
        return self.snapshot()()

    def snapshot(self) -> Callable[[], Arrays]:
        part = "lstm" if isinstance(self._current, LSTM) else "graphs"
        state = self._current.snapshot()
        return lambda: prefixed(part, state())

    def load_state_dict(self, state: Arrays) -> None:
        early = under("lstm", state)
        self._current = self._new_lstm() if early else self.graph_model(self.settings, self.context)
        self._current.load_state_dict(early or under("graphs", state))

    @cached_property
    def _parser(self) -> Parser:
        return Parser(self.settings.parser)

    def _new_lstm(self) -> LSTM:
        return LSTM(LSTMSettings(epochs=self.settings.lstm_epochs), self.context)

    def _syntactic_graph(self, task: Task) -> csr_array:
        texts = [text[: self.settings.parsed_characters] for text in task.graph_texts()]
        threads = self.context.threads
        return syntactic_graph(texts, task.vocabulary, self._parser, threads, task.report)

    def _semantic_graph(self, task: Task) -> csr_array:
        assert isinstance(self._current, LSTM)
        settings, lstm = self.settings, self._current.trained_network()
        assert isinstance(lstm, LSTMNetwork)
        tokens = lstm.prepare(task.graph_tokens)

        @torch.no_grad()
        def build() -> Arrays:
            graph = semantic_graph(
                tokens,
                lambda chunk: lstm.token_states(chunk).cpu().numpy(),
                threshold=settings.similarity,
                most=settings.related,
                threads=self.context.threads,
                report=task.report,
            )
            return matrix_arrays(graph)

        arrays = (*lstm.to_arrays().values(), tokens.ids, tokens.offsets)
        limits = f"{settings.similarity} {settings.related}".encode()
        inputs = (limits, *(each.tobytes() for each in arrays))
        return matrix_from(cached_arrays("semantic", inputs, build))
