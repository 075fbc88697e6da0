"""A model's scores on one split of its corpus."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.config.request import TrainRequest
from textgraph_tui.corpus.encoded import NO_NODE, EncodedCorpus
from textgraph_tui.labels.metrics import ClassCounts
from textgraph_tui.labels.spaces import Chosen
from textgraph_tui.utils.arrays import Indices


@dataclass(frozen=True)
class Score:
    accuracy: float  # subset accuracy, if multi-label
    macro_f1: float
    documents: int
    protocol: str  # "transductive" if the model learnt from these texts, else "inductive"
    micro_f1: float | None = None  # if multi-label

    @property
    def headline(self) -> float:
        return self.accuracy if self.micro_f1 is None else self.micro_f1


def score(request: TrainRequest, corpus: EncodedCorpus, members: Indices, chosen: Chosen) -> Score:
    """Of the decisions `chosen` (members, classes) for the documents at positions `members`."""
    actual, predicted = corpus.holds(members), csr_array(chosen, dtype=np.int64)
    predicted.resize(actual.shape)
    counts = ClassCounts.of(actual, predicted)
    accuracy = float(np.mean((actual != predicted).sum(axis=1) == 0))
    micro_f1 = counts.micro_f1 if corpus.label_space.is_multiple else None
    was_read = request.spec.transductive and corpus.nodes[members[0]] != NO_NODE
    protocol = "transductive" if was_read else "inductive"
    return Score(accuracy, counts.macro_f1, len(members), protocol, micro_f1)
