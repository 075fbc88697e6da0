#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "kernels/buffer.hpp"
#include "kernels/parallel.hpp"

namespace textgraph {

using Index = std::int32_t;
using Offset = std::int64_t;
using Weight = float;

struct Entry {
  Index column;
  Weight weight;
};

// A sparse matrix by rows, each sorted by column.
struct Csr {
  Index width = 0;
  std::vector<Offset> offsets{0};
  Buffer<Index> columns;
  Buffer<Weight> weights;

  Index height() const { return Index(offsets.size() - 1); }
  Offset row_size(std::size_t row) const { return offsets[row + 1] - offsets[row]; }

  // Turns row sizes, held in offsets[row + 1], into offsets, and makes room for the entries.
  void allocate_from_row_sizes();
};

// Throws std::invalid_argument unless offsets rise from 0 to ids.size() and ids are in [0, limit).
void check_ragged(std::span<const Index> ids, std::span<const Offset> offsets, Index limit);

// Gives one row's entries, sorted. The span need only last until the next call.
using RowMaker = std::function<std::span<const Entry>(Index row)>;

// Builds a matrix whose row sizes are not known beforehand. Each thread gets its own RowMaker, and
// so its own scratch space. The result does not depend on the number of threads.
Csr build_rows(Index width, std::span<const Offset> work_before, const Execution& execution,
               const std::function<RowMaker()>& new_row_maker);

Csr transpose(const Csr& matrix);

// Keeps an entry that either (i, j) or (j, i) has. Where both have it, they must agree.
Csr symmetric_union(const Csr& matrix, int threads);

}  // namespace textgraph
