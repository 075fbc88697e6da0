"""The diffusion embedding in which topics and coverage are measured."""

import numpy as np
from scipy.sparse import csr_array

from textgraph_tui.ops.dense import unit_length
from textgraph_tui.ops.spmm import SpMM
from textgraph_tui.utils.arrays import Floats, Indices

_MAX_STEPS = 16
# A walk mixes sooner on a small graph, and would then merge groups that are distinct.
_NODES_PER_STEP = 150
_DIMENSIONS = 128
# Enough of a text's own vector to tell apart texts that have the same neighbours.
_RESIDUAL = 0.05


def diffusion_steps(nodes: int) -> int:
    """How many steps of the random walk suit a graph of this size."""
    return min(max(nodes // _NODES_PER_STEP, 1), _MAX_STEPS)


def diffusion_embedding(vectors: Floats, transition: csr_array, threads: int) -> Floats:
    """Low-pass filtered document vectors, Z = unit(Rᵗ X), on their leading principal axes.

    Args:
        vectors: X, documents by dimensions. They are centred first.
        transition: R, the row-normalised document graph.
        threads: Does not affect the result.
    """
    centred = vectors - vectors.mean(axis=0)
    diffused, step = centred, SpMM(transition, threads)
    for _ in range(diffusion_steps(len(vectors))):
        diffused = step @ diffused
    diffused = unit_length(diffused - diffused.mean(axis=0)) + _RESIDUAL * centred
    _, axes = np.linalg.eigh(diffused.T @ diffused)
    return unit_length(diffused @ axes[:, -_DIMENSIONS:])


def typicality(vectors: Floats, clusters: Indices, membership: csr_array) -> Floats:
    """Each row's dot product with the sum of its cluster. A cluster's medoid has the highest.

    Args:
        vectors: Documents by dimensions, of unit length.
        clusters: Each document's cluster.
        membership: Clusters by documents: the weight of each document in its cluster.
    """
    scores: Floats = np.einsum("ij,ij->i", vectors, (membership @ vectors)[clusters])
    return scores


def membership_matrix(clusters: Indices, count: int, weights: Floats | None = None) -> csr_array:
    """Clusters by documents, with each document's weight (by default 1) in its cluster's row."""
    values = np.ones(len(clusters), np.float32) if weights is None else weights
    return csr_array((values, (clusters, np.arange(len(clusters)))), (count, len(clusters)))
