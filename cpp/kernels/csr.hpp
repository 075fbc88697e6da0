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

// A compressed sparse row (CSR) matrix, with sorted indices unless its maker says otherwise.
struct Csr {
  Index columns = 0;
  std::vector<Offset> offsets{0};
  Buffer<Index> indices;
  Buffer<Weight> weights;

  Index rows() const { return Index(offsets.size() - 1); }
  Offset row_size(std::size_t row) const { return offsets[row + 1] - offsets[row]; }

  // Turns row sizes, held in offsets[row + 1], into offsets, and allocates the entries.
  void allocate_from_row_sizes();
};

// Throws std::invalid_argument unless offsets rise from 0 to ids.size() and ids are in [0, limit).
void check_ragged(std::span<const Index> ids, std::span<const Offset> offsets, Index limit);

// Returns one row's entries. The span need only last until the next call.
using RowBuilder = std::function<std::span<const Entry>(Index row)>;

// The rows of a matrix whose row sizes were not known beforehand, where their threads left them.
class BufferedRows {
 public:
  // Each thread gets its own RowBuilder, and so its own scratch space. The rows do not depend on
  // the number of threads.
  BufferedRows(Index width, std::span<const Offset> cumulative_work, const Execution& execution,
               const std::function<RowBuilder()>& new_row_builder);
  BufferedRows(BufferedRows&&) = default;  // a copy's rows would point into the original

  Index rows() const { return Index(rows_.size()); }
  Index columns() const { return columns_; }
  Offset entries() const;
  std::span<const Entry> row(std::size_t number) const { return rows_[number]; }

  Csr to_csr(int threads) &&;

 private:
  // Never reallocated. A large one gets huge pages, and its untouched end costs no memory.
  struct Slab {
    Buffer<Entry> entries;
    std::vector<std::size_t> rows = {};
    std::size_t used = 0;
  };

  Index columns_;
  std::vector<Slab> slabs_;
  std::vector<std::span<const Entry>> rows_;
};

Csr build_rows(Index width, std::span<const Offset> cumulative_work, const Execution& execution,
               const std::function<RowBuilder()>& new_row_builder);

Csr transpose(const Csr& matrix);

// The union of a matrix and its transpose. Where (i, j) and (j, i) both exist, they must be equal.
BufferedRows symmetric_union(const Csr& matrix, int threads);

}  // namespace textgraph
