#pragma once

#include "kernels/csr.hpp"

namespace textgraph {

// Row r is ids[offsets[r], offsets[r + 1]).
struct Ragged {
  Buffer<Index> ids;
  std::vector<Offset> offsets{0};
};

// Appends one row's ids.
using RowAppender = std::function<void(Index row, Buffer<Index>& ids)>;

// Each thread gets its own RowAppender, and so its own scratch space.
Ragged build_ragged(std::span<const Offset> cumulative_work, int threads,
                    const std::function<RowAppender()>& new_appender);

}  // namespace textgraph
