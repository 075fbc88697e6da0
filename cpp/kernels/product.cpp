#include "kernels/product.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace textgraph {
namespace {

constexpr std::int64_t kLineWidth = 16;
constexpr int kMostLines = 5;
constexpr Offset kRunsAhead = 4;

struct alignas(64) CacheLine {
  float values[kLineWidth];
};

// Some columns of the dense matrix: few enough that their sums stay in registers.
struct Panel {
  const float* values;
  std::int64_t stride;  // between the rows of `values`, each of which can be read for whole lines
  std::int64_t first_column;
  std::int64_t width;
  int lines;
  Dense<float> result;

  void store(std::size_t row, const void* sums) const {
    std::memcpy(result.row(row) + first_column, sums, width * sizeof(float));
  }
};

template <int kBytes, int kLines, typename Column>
TEXTGRAPH_INLINE inline void add_entries(CacheLine* target, const float* values,
                                         std::int64_t stride, const Column* columns,
                                         const Weight* weights, Offset count) {
  using Lanes = FloatVector<kBytes>;
  constexpr int kVectors = kLines * int(sizeof(CacheLine)) / kBytes;
  Lanes sums[kVectors];
#pragma GCC unroll 20
  for (int k = 0; k < kVectors; ++k) sums[k] = reinterpret_cast<Lanes*>(target)[k];
  for (Offset at = 0; at < count; ++at) {
    const Lanes* source = reinterpret_cast<const Lanes*>(values + columns[at] * stride);
#pragma GCC unroll 20
    for (int k = 0; k < kVectors; ++k) sums[k] += weights[at] * source[k];
  }
#pragma GCC unroll 20
  for (int k = 0; k < kVectors; ++k) reinterpret_cast<Lanes*>(target)[k] = sums[k];
}

struct PlainRows {
  const Corpus& rows;
  const Weight* weights;
  RowRange range;

  template <int kBytes, int kLines>
  TEXTGRAPH_INLINE void add_up(const Panel& panel) const {
    for (std::size_t row = range.begin; row < range.end; ++row) {
      CacheLine sums[kLines]{};
      const Offset at = rows.offsets[row];
      add_entries<kBytes, kLines>(sums, panel.values, panel.stride, rows.tokens.data() + at,
                                  weights + at, rows.offsets[row + 1] - at);
      panel.store(row, sums);
    }
  }
};

struct TiledRows {
  const TiledMatrix::Band& band;
  Buffer<CacheLine>& sums;

  template <int kBytes, int kLines>
  TEXTGRAPH_INLINE void add_up(const Panel& panel) const {
    const std::size_t height = band.rows.end - band.rows.begin;
    sums.resize(height * kLines);
    std::ranges::fill(sums, CacheLine{});
    const std::uint16_t* columns = band.columns.data();
    const Weight* weights = band.weights.data();
    for (std::size_t tile = 0; tile + 1 < band.first_runs.size(); ++tile) {
      const Offset end = band.first_runs[tile + 1];
      for (Offset at = band.first_runs[tile]; at < end; ++at) {
        const std::size_t upcoming = band.runs[std::min(at + kRunsAhead, end - 1)].row;
        for (int k = 0; k < kLines; ++k) __builtin_prefetch(&sums[upcoming * kLines + k], 1);
        const auto [row, entries] = band.runs[at];
        add_entries<kBytes, kLines>(&sums[std::size_t(row) * kLines],
                                    panel.values + band.first_columns[tile] * panel.stride,
                                    kLines * kLineWidth, columns, weights, entries);
        columns += entries;
        weights += entries;
      }
    }
    for (std::size_t row = 0; row < height; ++row) {
      panel.store(band.rows.begin + row, &sums[row * kLines]);
    }
  }
};

template <int kBytes, int kLines = kMostLines>
TEXTGRAPH_INLINE inline void add_up_any_width(const auto& rows, const Panel& panel) {
  if (panel.lines == kLines) return rows.template add_up<kBytes, kLines>(panel);
  if constexpr (kLines > 1) add_up_any_width<kBytes, kLines - 1>(rows, panel);
}

void add_up_with(Instructions instructions, const auto& rows, const Panel& panel) {
  dispatch(instructions, [&](auto vector_bytes) TEXTGRAPH_INLINE {
    add_up_any_width<decltype(vector_bytes)::value>(rows, panel);
  });
}

void check(Index height, Index width, Dense<const float> dense, Dense<float> result,
           Instructions instructions) {
  if (dense.height != width || result.height != height || result.width != dense.width) {
    throw std::invalid_argument("the matrices' shapes do not fit");
  }
  if (instructions > widest_instructions()) {
    throw std::invalid_argument("this processor lacks those instructions");
  }
}

// Calls visit(panel) for panels of about equal width. A packed one is a copy that lines up with the
// cache, which pays only if its rows are read several times each.
void for_each_panel(Dense<const float> dense, Dense<float> result, bool packs, int threads,
                    const std::function<void(const Panel&)>& visit) {
  constexpr std::int64_t kRowsAtOnce = 4096;
  Buffer<CacheLine> packed;
  for (std::int64_t first = 0; first < dense.width;) {
    const std::int64_t lines_left = (dense.width - first + kLineWidth - 1) / kLineWidth;
    const std::int64_t panels_left = (lines_left + kMostLines - 1) / kMostLines;
    const int lines = int((lines_left + panels_left - 1) / panels_left);
    const std::int64_t width = std::min(lines * kLineWidth, dense.width - first);
    Panel panel{dense.values + first, dense.width, first, width, lines, result};
    if (packs || width % kLineWidth) {
      packed.resize(dense.height * lines);
      panel.values = reinterpret_cast<const float*>(packed.data());
      panel.stride = lines * kLineWidth;
      const std::size_t blocks = (dense.height + kRowsAtOnce - 1) / kRowsAtOnce;
      run_tasks(blocks, {threads}, [&](int, std::int64_t block) {
        const std::int64_t end = std::min(dense.height, (block + 1) * kRowsAtOnce);
        for (std::int64_t row = block * kRowsAtOnce; row < end; ++row) {
          packed[(row + 1) * lines - 1] = {};  // stray bits could be slow to multiply
          std::memcpy(&packed[row * lines], dense.row(row) + first, width * sizeof(float));
        }
      });
    }
    visit(panel);
    first += width;
  }
}

}  // namespace

void multiply(const Corpus& rows, std::span<const Weight> weights, Dense<const float> dense,
              Dense<float> result, int threads, Instructions instructions) {
  check(rows.documents(), rows.words, dense, result, instructions);
  if (weights.size() != rows.tokens.size()) {
    throw std::invalid_argument("each entry needs one weight");
  }
  const std::vector<RowRange> ranges = split_by_work(rows.offsets);
  const bool is_reread = std::ssize(rows.tokens) > 8 * dense.height;
  for_each_panel(dense, result, is_reread, threads, [&](const Panel& panel) {
    run_tasks(ranges.size(), {threads}, [&](int, std::size_t range) {
      add_up_with(instructions, PlainRows{rows, weights.data(), ranges[range]}, panel);
    });
  });
}

void multiply(const TiledMatrix& sparse, Dense<const float> dense, Dense<float> result, int threads,
              Instructions instructions) {
  check(sparse.height, sparse.width, dense, result, instructions);
  std::vector<Buffer<CacheLine>> sums(std::min(sparse.bands.size(), std::size_t(threads)));
  for_each_panel(dense, result, true, threads, [&](const Panel& panel) {
    run_tasks(sparse.bands.size(), {threads}, [&](int worker, std::size_t band) {
      add_up_with(instructions, TiledRows{sparse.bands[band], sums[worker]}, panel);
    });
  });
}

}  // namespace textgraph
