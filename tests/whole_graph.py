"""The joint step as the papers write it: every node and every edge, with no short cut."""

import torch
from torch.nn.functional import elu, leaky_relu


def features(adjacency, bank, nodes, vectors):
    documents = bank.index_copy(0, torch.as_tensor(nodes), vectors)
    return torch.cat([documents, torch.zeros(adjacency.shape[0] - len(bank), bank.shape[1])])


def convolutions(layers, adjacency, x):
    linear, activation = layers.first
    hidden = activation(adjacency @ (x @ linear.weight.T) + linear.bias)
    return adjacency @ (hidden @ layers.second.weight.T) + layers.second.bias


def attention(layers, adjacency, x):
    def head(z, source, target):
        scores = leaky_relu((z @ source)[None, :] + (z @ target)[:, None], 0.2)
        return scores.masked_fill(adjacency == 0, -torch.inf).softmax(dim=1) @ z

    projections = (x @ layers.first).chunk(len(layers.first_source), dim=1)
    heads = map(head, projections, layers.first_source, layers.first_target)
    z = elu(torch.cat(list(heads), dim=1) + layers.first_bias) @ layers.second
    return head(z, layers.second_source[:, 0], layers.second_target[:, 0]) + layers.second_bias
