"""TextGCN with word vectors as node features, in place of the identity.

    Z = Â ReLU(Â X W0) W1

    X   nodes by the vectors' width, frozen: zeros for documents, and each word's vector
    W0  that width by hidden

X W0 takes the place of TextGCN's W0, so training, fold-in and explanations are TextGCN's.
"""

import torch
from torch import Tensor, nn
from torch.nn.utils.parametrize import register_parametrization

from textgraph_tui.models.textgcn import GCN, TextGCN
from textgraph_tui.stages import Task


class NodeFeatures(nn.Module):
    """Maps W0 to X W0."""

    vectors: Tensor

    def __init__(self, vectors: Tensor, documents: int) -> None:
        super().__init__()
        self.register_buffer("vectors", vectors)
        self.documents = documents

    def forward(self, w0: Tensor) -> Tensor:
        return torch.cat([w0.new_zeros(self.documents, w0.shape[1]), self.vectors @ w0])


class TextGCNWithVectors(TextGCN):
    def new_network(self, task: Task) -> GCN:
        vectors = torch.from_numpy(task.vectors())
        network = GCN(self.settings, vectors.shape[1], self.context.classes)
        features = NodeFeatures(vectors, len(task.graph_tokens))
        register_parametrization(network, "w0", features, unsafe=True)  # it changes the shape
        return network.to(self.context.device)
