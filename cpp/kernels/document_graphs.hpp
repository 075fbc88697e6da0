#pragma once

#include "kernels/corpus.hpp"

namespace textgraph {

// A graph for each document, side by side in one nodes x nodes matrix with no padding. `nodes`
// lists each document's distinct words in rising order, and a node's number is its place there.

// Links two different words, with weight 1, where they stand within `reach` tokens of each other.
Csr nearby_edges(const Corpus& corpus, const Corpus& nodes, int reach, int threads);

// Links two of a document's words where a graph over all words does, with that graph's weight.
// Row w of the graph is graph.document(w), in rising order.
Csr cut_edges(const Corpus& nodes, const Corpus& graph, std::span<const Weight> weights,
              int threads);

}  // namespace textgraph
