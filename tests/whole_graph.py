"""The whole graph's input to `GraphLayers.forward`."""

import torch


def features(adjacency, bank, nodes, vectors):
    documents = bank.index_copy(0, torch.as_tensor(nodes), vectors)
    return torch.cat([documents, torch.zeros(adjacency.shape[0] - len(bank), bank.shape[1])])
