#include "kernels/csr.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <string>

namespace textgraph {
namespace {

void append_row(const Csr& matrix, Index row, std::vector<Entry>& entries) {
  for (Offset at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
    entries.push_back({matrix.indices[at], matrix.weights[at]});
  }
}

}  // namespace

void Csr::allocate_from_row_sizes() {
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  indices.resize(offsets.back());
  weights.resize(offsets.back());
}

void check_ragged(std::span<const Index> ids, std::span<const Offset> offsets, Index limit) {
  if (offsets.empty() || offsets.front() != 0 || offsets.back() != Offset(ids.size()) ||
      !std::is_sorted(offsets.begin(), offsets.end())) {
    throw std::invalid_argument("offsets must rise from 0 to the number of ids");
  }
  if (limit < 0 || Offset(offsets.size()) + limit > std::numeric_limits<Index>::max()) {
    throw std::invalid_argument("rows and columns must number between 0 and 2^31 together");
  }
  std::uint32_t out_of_range = 0;  // with no early exit, the loop is vectorised
  for (const Index id : ids) out_of_range |= std::uint32_t(id) >= std::uint32_t(limit);
  if (out_of_range) {
    throw std::invalid_argument("ids must be at least 0 and below " + std::to_string(limit));
  }
}

BufferedRows::BufferedRows(Index width, std::span<const Offset> cumulative_work,
                           const Execution& execution,
                           const std::function<RowBuilder()>& new_row_builder)
    : columns_(width), rows_(cumulative_work.size() - 1) {
  // A thread's first slab is small, since fetching a large one takes longer than a few rows do.
  constexpr std::size_t kFirstSlabEntries = 1 << 14, kSlabEntries = 1 << 20;
  struct Worker {
    RowBuilder build_row;
    std::vector<Slab> slabs;
  };
  const std::vector<RowRange> ranges = split_by_work(cumulative_work);
  std::vector<Worker> workers(std::min(ranges.size(), std::size_t(execution.threads)));

  run_tasks(ranges.size(), execution, [&](int number, std::size_t range) {
    Worker& worker = workers[number];
    if (!worker.build_row) worker.build_row = new_row_builder();
    for (std::size_t row = ranges[range].begin; row < ranges[range].end; ++row) {
      const std::span<const Entry> entries = worker.build_row(Index(row));
      if (entries.empty()) continue;
      if (worker.slabs.empty() ||
          worker.slabs.back().used + entries.size() > worker.slabs.back().entries.size()) {
        const std::size_t usual = worker.slabs.empty() ? kFirstSlabEntries : kSlabEntries;
        worker.slabs.push_back({Buffer<Entry>(std::max(entries.size(), usual))});
      }
      Slab& slab = worker.slabs.back();
      Entry* const start = slab.entries.data() + slab.used;
      rows_[row] = {start, std::ranges::copy(entries, start).out};
      slab.used += entries.size();
      slab.rows.push_back(row);
    }
  });
  for (Worker& worker : workers) std::ranges::move(worker.slabs, std::back_inserter(slabs_));
}

Offset BufferedRows::entries() const {
  Offset total = 0;
  for (const Slab& slab : slabs_) total += Offset(slab.used);
  return total;
}

Csr BufferedRows::to_csr(int threads) && {
  Csr matrix;
  matrix.columns = columns_;
  matrix.offsets.reserve(rows_.size() + 1);
  for (const std::span<const Entry> row : rows_) matrix.offsets.push_back(std::ssize(row));
  rows_ = decltype(rows_)();
  matrix.allocate_from_row_sizes();
  // Each slab is freed once it is copied, so the matrix grows into the memory that they held.
  std::ranges::sort(slabs_, {}, [](const Slab& slab) { return slab.rows.front(); });
  run_tasks(slabs_.size(), {threads}, [&](int, std::size_t number) {
    const Slab slab = std::move(slabs_[number]);
    const Entry* entry = slab.entries.data();
    for (const std::size_t row : slab.rows) {
      for (Offset at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at, ++entry) {
        matrix.indices[at] = entry->column;
        matrix.weights[at] = entry->weight;
      }
    }
  });
  return matrix;
}

Csr build_rows(Index width, std::span<const Offset> cumulative_work, const Execution& execution,
               const std::function<RowBuilder()>& new_row_builder) {
  return BufferedRows(width, cumulative_work, execution, new_row_builder).to_csr(execution.threads);
}

Csr transpose(const Csr& matrix) {
  Csr result;
  result.columns = matrix.rows();
  result.offsets.assign(std::size_t(matrix.columns) + 1, 0);
  for (const Index column : matrix.indices) ++result.offsets[column + 1];
  result.allocate_from_row_sizes();

  std::vector<Offset> next(result.offsets);
  for (Index row = 0; row < matrix.rows(); ++row) {
    for (Offset at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      const Offset position = next[matrix.indices[at]]++;
      result.indices[position] = row;
      result.weights[position] = matrix.weights[at];
    }
  }
  return result;
}

BufferedRows symmetric_union(const Csr& matrix, int threads) {
  const Csr transposed = transpose(matrix);
  return BufferedRows(matrix.columns, transposed.offsets, {threads}, [&]() -> RowBuilder {
    return [&, entries = std::vector<Entry>()](Index row) mutable {
      entries.clear();
      append_row(matrix, row, entries);
      append_row(transposed, row, entries);
      std::ranges::inplace_merge(entries, entries.begin() + matrix.row_size(row), {},
                                 &Entry::column);
      const auto duplicates = std::ranges::unique(entries, {}, &Entry::column);
      return std::span<const Entry>(entries.begin(), duplicates.begin());
    };
  });
}

}  // namespace textgraph
