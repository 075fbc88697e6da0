#include "kernels/csr_view.hpp"

#include <limits>
#include <stdexcept>

namespace textgraph {

CsrView::CsrView(std::span<const Index> indices, std::span<const Offset> offsets, Index columns)
    : indices(indices), offsets(offsets), columns(columns) {
  check_ragged(indices, offsets, columns);
  // Positions and window totals then fit 32 bits, and the product of two totals fits 64.
  if (indices.size() + offsets.size() > std::numeric_limits<std::uint32_t>::max()) {
    throw std::invalid_argument("indices and rows must number under 2^32 together");
  }
}

}  // namespace textgraph
