#include "kernels/product.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace textgraph {
namespace {

constexpr std::int64_t kLineWidth = 16;
constexpr std::int64_t kWidestPanel = 4 * kLineWidth;

struct alignas(64) CacheLine {
  float values[kLineWidth];
};

// Some columns of the dense matrix: few enough that their sums stay in registers, and their rows
// in the cache.
struct Panel {
  const Corpus& rows;
  const Weight* weights;
  const float* values;
  std::int64_t stride;  // between the rows of `values`, each of which can be read for whole lines
  std::int64_t first_column;
  std::int64_t width;
  Dense<float> result;
};

template <int kBytes, int kLines>
[[gnu::always_inline]] inline void add_up(const Panel& panel, RowRange range) {
  typedef float Lanes __attribute__((vector_size(kBytes), aligned(4), may_alias));
  constexpr int kVectors = kLines * int(sizeof(CacheLine)) / kBytes;
  for (std::size_t row = range.begin; row < range.end; ++row) {
    Lanes sums[kVectors]{};
    for (Offset at = panel.rows.offsets[row]; at < panel.rows.offsets[row + 1]; ++at) {
      const Lanes* source =
          reinterpret_cast<const Lanes*>(panel.values + panel.rows.tokens[at] * panel.stride);
      const float weight = panel.weights[at];
#pragma GCC unroll 16
      for (int k = 0; k < kVectors; ++k) sums[k] += weight * source[k];
    }
    Lanes finished[kVectors];  // taking the address of `sums` would move them out of registers
#pragma GCC unroll 16
    for (int k = 0; k < kVectors; ++k) finished[k] = sums[k];
    std::memcpy(panel.result.row(row) + panel.first_column, finished, panel.width * sizeof(float));
  }
}

template <int kBytes>
[[gnu::always_inline]] inline void add_up_any_width(const Panel& panel, RowRange range) {
  if (panel.width <= kLineWidth) return add_up<kBytes, 1>(panel, range);
  if (panel.width <= 2 * kLineWidth) return add_up<kBytes, 2>(panel, range);
  if (panel.width <= 3 * kLineWidth) return add_up<kBytes, 3>(panel, range);
  add_up<kBytes, 4>(panel, range);
}

#if defined(__x86_64__)
[[gnu::target("avx2")]] void add_up_avx2(const Panel& panel, RowRange range) {
  add_up_any_width<32>(panel, range);
}

[[gnu::target("avx512f")]] void add_up_avx512(const Panel& panel, RowRange range) {
  add_up_any_width<64>(panel, range);
}
#endif

void add_up_with([[maybe_unused]] Instructions instructions, const Panel& panel, RowRange range) {
#if defined(__x86_64__)
  if (instructions == Instructions::kAvx512) return add_up_avx512(panel, range);
  if (instructions == Instructions::kAvx2) return add_up_avx2(panel, range);
#endif
  add_up_any_width<16>(panel, range);
}

}  // namespace

Instructions widest_instructions() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return Instructions::kAvx512;
  if (__builtin_cpu_supports("avx2")) return Instructions::kAvx2;
#endif
  return Instructions::kPortable;
}

void multiply(const Corpus& rows, std::span<const Weight> weights, Dense<const float> dense,
              Dense<float> result, int threads, Instructions instructions) {
  if (weights.size() != rows.tokens.size() || dense.height != rows.words ||
      result.height != rows.documents() || result.width != dense.width) {
    throw std::invalid_argument("the matrices' shapes do not fit");
  }
  if (instructions > widest_instructions()) {
    throw std::invalid_argument("this processor lacks those instructions");
  }
  const std::vector<RowRange> ranges = split_by_work(rows.offsets);
  // A copy that lines up with the cache pays only if its rows are read several times each.
  const bool is_reread = std::ssize(rows.tokens) > 8 * dense.height;
  std::vector<CacheLine> packed;
  for (std::int64_t first = 0; first < dense.width; first += kWidestPanel) {
    const std::int64_t width = std::min(kWidestPanel, dense.width - first);
    const std::int64_t lines = (width + kLineWidth - 1) / kLineWidth;
    Panel panel{rows, weights.data(), dense.values + first, dense.width, first, width, result};
    if (is_reread || width % kLineWidth) {
      packed.resize(dense.height * lines);
      panel.values = reinterpret_cast<const float*>(packed.data());
      panel.stride = lines * kLineWidth;
      for (std::int64_t row = 0; row < dense.height; ++row) {
        std::memcpy(&packed[row * lines], dense.row(row) + first, width * sizeof(float));
      }
    }
    run_tasks(ranges.size(), {threads},
              [&](int, std::size_t range) { add_up_with(instructions, panel, ranges[range]); });
  }
}

}  // namespace textgraph
