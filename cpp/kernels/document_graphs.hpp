#pragma once

#include "kernels/csr_view.hpp"

namespace textgraph {

// One graph per document, batched as a block-diagonal nodes x nodes matrix. Row d of `nodes` lists
// document d's distinct words in ascending order, and a node's id is its position in nodes.indices.

// Links two different words, with weight 1, if they co-occur within `radius` tokens.
Csr cooccurrence_edges(const CsrView& corpus, const CsrView& nodes, int radius, int threads);

// The subgraph of a weighted word graph that each document's words induce. The indices in each row
// of `graph` must be sorted.
Csr induced_subgraphs(const CsrView& nodes, const CsrView& graph, std::span<const Weight> weights,
                      int threads);

}  // namespace textgraph
