"""TextING-M: Zhang et al. 2020. Two TextING channels on the same nodes, trained separately.

    p = (p_local + p_global) / 2

The local channel is TextING. The global one takes its weighted edges from the corpus's PMI graph,
which leaves the test texts out. No code was released, and two voters cannot break a tie, so the
paper's 1:1 vote is a soft one.
"""

from collections.abc import Iterator

from torch import Tensor, nn

from textgraph_tui.graphs.builder import word_edges
from textgraph_tui.models.texting import TextING
from textgraph_tui.nn.criterion import Criterion, criterion_for
from textgraph_tui.nn.gradient import start_torch
from textgraph_tui.nn.network import Ensemble
from textgraph_tui.ops.matrices import matrix_arrays
from textgraph_tui.stages import Stage, Task, TrainingScore
from textgraph_tui.utils.arrays import prefixed


class SoftVote(nn.Module):
    def __init__(self, criterion: Criterion) -> None:
        super().__init__()
        self.criterion = criterion

    def forward(self, channel_logits: Tensor) -> Tensor:
        """The logits of the mean probabilities, from documents by channels by classes."""
        channels = channel_logits.unbind(dim=1)
        return self.criterion.mix(channels, [1 / len(channels)] * len(channels))


class TextINGM(TextING):
    def stages(self, task: Task) -> Iterator[Stage]:
        start_torch(self.context)
        arrays = self.initial_arrays(task)
        yield self.stage("local channel", arrays, task.training)
        local = self.trained_network()

        graph = word_edges(task.graph_tokens, self.context.graph, self.context.threads)
        arrays |= prefixed("graph", matrix_arrays(graph))
        yield self.stage("global channel", arrays, task.training)

        self.network = Ensemble([local, self.trained_network()], self.new_combiner())
        yield Stage("vote", lambda progress: TrainingScore.of(self, task.training))

    def new_combiner(self) -> nn.Module:
        return SoftVote(criterion_for(self.context.label_space))
