#include "kernels/spmm.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace textgraph {
namespace {

constexpr std::int64_t kLineWidth = 16;

struct alignas(64) CacheLine {
  float values[kLineWidth];
};

// A block of the dense matrix's columns, narrow enough that its sums stay in registers.
struct Panel {
  const float* values;
  std::int64_t stride;  // between the rows of `values`, which are padded to whole cache lines
  std::int64_t first_column;
  std::int64_t width;
  int lines;
  Dense<float> result;

  void store(std::size_t row, const void* sums) const {
    std::memcpy(result.row(row) + first_column, sums, width * sizeof(float));
  }
};

template <int kBytes, int kLines, typename Column>
TEXTGRAPH_INLINE inline void accumulate_entries(CacheLine* target, const float* values,
                                                std::int64_t stride, const Column* columns,
                                                const Weight* weights, Offset count) {
  using Vector = FloatVector<kBytes>;
  constexpr int kVectors = kLines * int(sizeof(CacheLine)) / kBytes;
  Vector sums[kVectors];
#pragma GCC unroll 20
  for (int k = 0; k < kVectors; ++k) sums[k] = reinterpret_cast<Vector*>(target)[k];
  for (Offset at = 0; at < count; ++at) {
    const Vector* source = reinterpret_cast<const Vector*>(values + columns[at] * stride);
#pragma GCC unroll 20
    for (int k = 0; k < kVectors; ++k) sums[k] += weights[at] * source[k];
  }
#pragma GCC unroll 20
  for (int k = 0; k < kVectors; ++k) reinterpret_cast<Vector*>(target)[k] = sums[k];
}

struct CsrRows {
  static constexpr int kMaxLines = 5;

  const CsrView& pattern;
  const Weight* weights;
  RowRange range;

  template <int kBytes, int kLines>
  TEXTGRAPH_INLINE void accumulate(const Panel& panel) const {
    for (std::size_t row = range.begin; row < range.end; ++row) {
      CacheLine sums[kLines]{};
      const Offset at = pattern.offsets[row];
      accumulate_entries<kBytes, kLines>(sums, panel.values, panel.stride,
                                         pattern.indices.data() + at, weights + at,
                                         pattern.offsets[row + 1] - at);
      panel.store(row, sums);
    }
  }
};

// Fetches a tile's dense rows into the L2 cache, a few lines in each of some steps. They would
// otherwise be read in no order, which the processor's own prefetcher cannot follow.
class TilePrefetcher {
 public:
  TilePrefetcher() = default;
  TilePrefetcher(const TiledMatrix::Tile& tile, const Panel& panel, Offset steps) {
    if (tile.entries < tile.width) return;  // many of its rows are never read
    const Offset lines = Offset(tile.width) * panel.lines;
    next_ = panel.values + tile.first_column * panel.stride;
    lines_per_step_ = std::min(lines / (steps + 1) + 1, kMaxLinesPerStep);
    steps_ = lines / lines_per_step_;
  }

  TEXTGRAPH_INLINE void step() {
    if (steps_-- <= 0) return;
    for (Offset k = 0; k < lines_per_step_; ++k, next_ += kLineWidth) {
      __builtin_prefetch(next_, 0, 2);
    }
  }

 private:
  static constexpr Offset kMaxLinesPerStep = 8;

  const float* next_ = nullptr;
  Offset lines_per_step_ = 0;
  Offset steps_ = 0;
};

struct TiledRows {
  static constexpr int kMaxLines = TiledMatrix::kMaxLines;

  const TiledMatrix::RowBlock& row_block;
  Buffer<CacheLine>& buffer;

  template <int kBytes, int kLines>
  TEXTGRAPH_INLINE void accumulate(const Panel& panel) const {
    constexpr std::ptrdiff_t kPrefetchSegments = 3;
    const std::size_t height = row_block.rows.end - row_block.rows.begin;
    buffer.assign(height * kLines, CacheLine{});
    CacheLine* const sums = buffer.data();
    const TiledMatrix::Segment* segment = row_block.segments.data();
    const TiledMatrix::Segment* const segments_end = segment + row_block.segments.size();
    const std::uint16_t* columns = row_block.columns.data();
    const Weight* weights = row_block.weights.data();
    for (auto tile = row_block.tiles.begin(); tile != row_block.tiles.end(); ++tile) {
      const float* const values = panel.values + tile->first_column * panel.stride;
      TilePrefetcher next_tile;
      if (tile + 1 != row_block.tiles.end()) next_tile = {tile[1], panel, tile->segments};
      for (const auto* const end = segment + tile->segments; segment != end; ++segment) {
        next_tile.step();
        if (segments_end - segment > kPrefetchSegments) {
          const std::size_t upcoming = segment[kPrefetchSegments].row;
          for (int k = 0; k < kLines; ++k) __builtin_prefetch(&sums[upcoming * kLines + k], 1);
        }
        const auto [row, entries] = *segment;
        accumulate_entries<kBytes, kLines>(&sums[std::size_t(row) * kLines], values,
                                           kLines * kLineWidth, columns, weights, entries);
        columns += entries;
        weights += entries;
      }
    }
    for (std::size_t row = 0; row < height; ++row) {
      panel.store(row_block.rows.begin + row, &sums[row * kLines]);
    }
  }
};

template <int kBytes, int kLines>
TEXTGRAPH_INLINE inline void accumulate_any_width(const auto& rows, const Panel& panel) {
  if (panel.lines == kLines) return rows.template accumulate<kBytes, kLines>(panel);
  if constexpr (kLines > 1) accumulate_any_width<kBytes, kLines - 1>(rows, panel);
}

template <typename Rows>
void accumulate_panel(Instructions instructions, const Rows& rows, const Panel& panel) {
  dispatch(instructions, [&](auto vector_bytes) TEXTGRAPH_INLINE {
    accumulate_any_width<decltype(vector_bytes)::value, Rows::kMaxLines>(rows, panel);
  });
}

// A sparse row times the dense columns from `first` on that fill these vectors. The last vector
// overlaps the one before it, if it would otherwise pass the end of a dense row.
template <int kBytes, int kVectors>
TEXTGRAPH_INLINE inline void multiply_columns(Offset count, const auto& entry_at,
                                              Dense<const float> dense, std::int64_t first,
                                              float* result) {
  using Vector = FloatVector<kBytes>;
  constexpr int kLanes = kBytes / sizeof(float);
  if constexpr (kVectors > 1) {
    if (dense.width - first <= (kVectors - 1) * kLanes) {
      return multiply_columns<kBytes, kVectors - 1>(count, entry_at, dense, first, result);
    }
  }
  const std::int64_t last = std::min(first + (kVectors - 1) * kLanes, dense.width - kLanes);
  const auto column = [=](int k)
                          TEXTGRAPH_INLINE { return k + 1 < kVectors ? first + k * kLanes : last; };
  Vector sums[kVectors]{};
  for (Offset at = 0; at < count; ++at) {
    const Entry entry = entry_at(at);
    const float* const source = dense.row(entry.column);
#pragma GCC unroll 20
    for (int k = 0; k < kVectors; ++k) {
      sums[k] += entry.weight * *reinterpret_cast<const Vector*>(source + column(k));
    }
  }
#pragma GCC unroll 20
  for (int k = 0; k < kVectors; ++k) *reinterpret_cast<Vector*>(result + column(k)) = sums[k];
}

// A sparse row times a dense matrix of any width, with the sums in registers.
template <int kBytes, int kVectors = 10>
TEXTGRAPH_INLINE inline void multiply_entries(Offset count, const auto& entry_at,
                                              Dense<const float> dense, float* result) {
  constexpr int kLanes = kBytes / sizeof(float);
  if constexpr (kLanes > 1) {
    if (dense.width < kLanes) {
      return multiply_entries<kBytes / 2, 2>(count, entry_at, dense, result);
    }
  }
  for (std::int64_t first = 0; first < dense.width; first += kVectors * kLanes) {
    multiply_columns<kBytes, kVectors>(count, entry_at, dense, first, result);
  }
}

// For a dense matrix that is not worth packing, and whose rows are not whole cache lines.
void multiply_unpacked(const CsrRows& rows, Dense<const float> dense, Dense<float> result,
                       Instructions instructions) {
  constexpr Offset kPrefetchEntries = 8;
  dispatch(instructions, [&](auto vector_bytes) TEXTGRAPH_INLINE {
    const Index* const columns = rows.pattern.indices.data();
    const Offset last = std::ssize(rows.pattern.indices) - 1;
    for (std::size_t row = rows.range.begin; row < rows.range.end; ++row) {
      const Offset start = rows.pattern.offsets[row];
      const auto entry_at = [&](Offset at) TEXTGRAPH_INLINE {
        __builtin_prefetch(dense.row(columns[std::min(start + at + kPrefetchEntries, last)]));
        return Entry{columns[start + at], rows.weights[start + at]};
      };
      multiply_entries<decltype(vector_bytes)::value>(rows.pattern.offsets[row + 1] - start,
                                                      entry_at, dense, result.row(row));
    }
  });
}

void check(Index height, Index width, Dense<const float> dense, Dense<float> result,
           Instructions instructions) {
  if (dense.height != width || result.height != height || result.width != dense.width) {
    throw std::invalid_argument("the matrices' shapes do not fit");
  }
  check_supported(instructions);
}

// Calls visit(panel) for panels of about equal width. Packing copies a panel to align it with
// cache lines, which pays only if its rows are read several times each.
void for_each_panel(Dense<const float> dense, Dense<float> result, int max_lines, bool should_pack,
                    int threads, const std::function<void(const Panel&)>& visit) {
  constexpr std::int64_t kRowsPerTask = 4096;
  Buffer<CacheLine> packed;
  for (std::int64_t first = 0; first < dense.width;) {
    const std::int64_t lines_left = (dense.width - first + kLineWidth - 1) / kLineWidth;
    const std::int64_t panels_left = (lines_left + max_lines - 1) / max_lines;
    const int lines = int((lines_left + panels_left - 1) / panels_left);
    const std::int64_t width = std::min(lines * kLineWidth, dense.width - first);
    Panel panel{dense.values + first, dense.width, first, width, lines, result};
    if (should_pack || width % kLineWidth) {
      packed.resize(dense.height * lines);
      panel.values = reinterpret_cast<const float*>(packed.data());
      panel.stride = lines * kLineWidth;
      const std::size_t blocks = (dense.height + kRowsPerTask - 1) / kRowsPerTask;
      run_tasks(blocks, {threads}, [&](int, std::int64_t block) {
        const std::int64_t end = std::min(dense.height, (block + 1) * kRowsPerTask);
        for (std::int64_t row = block * kRowsPerTask; row < end; ++row) {
          packed[(row + 1) * lines - 1] = {};  // padding must not hold denormals, which are slow
          std::memcpy(&packed[row * lines], dense.row(row) + first, width * sizeof(float));
        }
      });
    }
    visit(panel);
    first += width;
  }
}

}  // namespace

void multiply_row(std::span<const Entry> row, Dense<const float> dense, float* result,
                  Instructions instructions) {
  dispatch(instructions, [&](auto vector_bytes) TEXTGRAPH_INLINE {
    const auto entry_at = [&](Offset at) TEXTGRAPH_INLINE { return row[at]; };
    multiply_entries<decltype(vector_bytes)::value>(std::ssize(row), entry_at, dense, result);
  });
}

void spmm(const CsrView& pattern, std::span<const Weight> weights, Dense<const float> dense,
          Dense<float> result, int threads, Instructions instructions) {
  check(pattern.rows(), pattern.columns, dense, result, instructions);
  if (weights.size() != pattern.indices.size()) {
    throw std::invalid_argument("each entry needs one weight");
  }
  const std::vector<RowRange> ranges = split_by_work(pattern.offsets);
  const bool is_reused = std::ssize(pattern.indices) > 8 * dense.height;
  if (!is_reused && dense.width % kLineWidth) {
    return run_tasks(ranges.size(), {threads}, [&](int, std::size_t range) {
      multiply_unpacked({pattern, weights.data(), ranges[range]}, dense, result, instructions);
    });
  }
  for_each_panel(dense, result, CsrRows::kMaxLines, is_reused, threads, [&](const Panel& panel) {
    run_tasks(ranges.size(), {threads}, [&](int, std::size_t range) {
      accumulate_panel(instructions, CsrRows{pattern, weights.data(), ranges[range]}, panel);
    });
  });
}

void spmm(const TiledMatrix& sparse, Dense<const float> dense, Dense<float> result, int threads,
          Instructions instructions) {
  check(sparse.height, sparse.width, dense, result, instructions);
  std::vector<Buffer<CacheLine>> sums(std::min(sparse.row_blocks.size(), std::size_t(threads)));
  for_each_panel(dense, result, TiledRows::kMaxLines, true, threads, [&](const Panel& panel) {
    run_tasks(sparse.row_blocks.size(), {threads}, [&](int worker, std::size_t row_block) {
      accumulate_panel(instructions, TiledRows{sparse.row_blocks[row_block], sums[worker]}, panel);
    });
  });
}

}  // namespace textgraph
