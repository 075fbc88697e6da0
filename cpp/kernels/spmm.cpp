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

// Adds weight × source to as many of the sums from `first` on as fill whole vectors.
template <int kBytes>
TEXTGRAPH_INLINE inline std::int64_t add_vectors(float* sums, float weight, const float* source,
                                                 std::int64_t first, std::int64_t width) {
  using Vector = FloatVector<kBytes>;
  for (constexpr int kStep = kBytes / sizeof(float); first + kStep <= width; first += kStep) {
    *reinterpret_cast<Vector*>(sums + first) +=
        weight * *reinterpret_cast<const Vector*>(source + first);
  }
  return first;
}

// For a dense matrix that is not worth packing, and whose rows are not whole cache lines.
void multiply_unpacked(const CsrRows& rows, Dense<const float> dense, Dense<float> result,
                       Instructions instructions) {
  constexpr Offset kPrefetchEntries = 8;
  dispatch(instructions, [&](auto vector_bytes) TEXTGRAPH_INLINE {
    const std::int64_t width = dense.width;
    const Index* const columns = rows.pattern.indices.data();
    const Offset last = std::ssize(rows.pattern.indices) - 1;
    for (std::size_t row = rows.range.begin; row < rows.range.end; ++row) {
      float* const sums = result.row(row);
      std::fill_n(sums, width, 0.0f);
      const Offset end = rows.pattern.offsets[row + 1];
      for (Offset at = rows.pattern.offsets[row]; at < end; ++at) {
        __builtin_prefetch(dense.row(columns[std::min(at + kPrefetchEntries, last)]));
        const float* const source = dense.row(columns[at]);
        const float weight = rows.weights[at];
        auto done = add_vectors<decltype(vector_bytes)::value>(sums, weight, source, 0, width);
        done = add_vectors<16>(sums, weight, source, done, width);
        add_vectors<sizeof(float)>(sums, weight, source, done, width);
      }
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
