"""TextING-M: two TextING channels on the same nodes, trained apart, with one vote each.

The local channel is TextING. The global one takes its edges from the corpus's PMI graph, with their
weights. No code was released, and two voters cannot break a tie, so the vote is the mean of their
probabilities. The PMI graph leaves test texts out, which keeps the model inductive.
"""

import math
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from textgraph_tui.graphs.builder import word_edges
from textgraph_tui.models.texting import TextING
from textgraph_tui.nn.gradient import start_torch
from textgraph_tui.nn.network import Ensemble
from textgraph_tui.nn.stages import Stage, Task, TrainingScore
from textgraph_tui.ops.matrices import matrix_arrays
from textgraph_tui.utils.arrays import prefixed


class Vote(nn.Module):
    def forward(self, opinions: Tensor) -> Tensor:
        """The logarithm of the mean probability."""
        return torch.logsumexp(opinions.log_softmax(dim=2), dim=1) - math.log(opinions.shape[1])


class TextINGM(TextING):
    def stages(self, task: Task) -> Iterator[Stage]:
        start_torch(self.context)
        arrays = self.starting_arrays(task)
        yield self.stage("local channel", arrays, task.training)
        local = self.trained_network()

        graph = word_edges(task.graph_tokens, self.context.graph, self.context.threads)
        arrays |= prefixed("graph", matrix_arrays(graph))
        yield self.stage("global channel", arrays, task.training)

        self.network = Ensemble([local, self.trained_network()], self.new_rule())
        yield Stage("vote", lambda progress: TrainingScore.of(self, task.training))

    def new_rule(self) -> nn.Module:
        return Vote()
