#pragma once

#include "kernels/csr.hpp"

namespace textgraph {

// A validated, non-owning view of a ragged array or of a CSR matrix's sparsity pattern: row r is
// indices[offsets[r], offsets[r + 1]), each in [0, columns). Indices may repeat and be unsorted.
// In a corpus, the rows are documents, the indices are tokens and `columns` is the vocabulary size.
struct CsrView {
  CsrView(std::span<const Index> indices, std::span<const Offset> offsets, Index columns);

  Index rows() const { return Index(offsets.size() - 1); }
  std::span<const Index> row(Index number) const {
    return indices.subspan(offsets[number], offsets[number + 1] - offsets[number]);
  }

  const std::span<const Index> indices;
  const std::span<const Offset> offsets;
  const Index columns;
};

}  // namespace textgraph
