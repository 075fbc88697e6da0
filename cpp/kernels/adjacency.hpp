#pragma once

#include "kernels/csr.hpp"

namespace textgraph {

// TextGCN's adjacency: documents, then words, with ones on the diagonal. The word edges must be
// symmetric and have an empty diagonal.
Csr assemble_adjacency(const Csr& document_edges, const BufferedRows& word_edges, int threads);

struct Normalized {
  Buffer<Weight> weights;  // of D^-1/2 A D^-1/2, in the order of A's
  std::vector<double> degrees;
};

Normalized normalize(std::span<const Offset> offsets, std::span<const Index> columns,
                     std::span<const Weight> weights, int threads);

}  // namespace textgraph
