// The primal weights of several linear classifiers, laid out for vector instructions.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "kernels/svm.hpp"

namespace textgraph {

using LaneMask = std::uint32_t;  // a bit for each lane

// One value for each of kLanes classes.
template <int kLanes>
struct alignas(kLanes * sizeof(float)) Lanes : std::array<float, kLanes> {};

// The weights of sparse features. A feature's weights for all the classes share a cache line.
template <int kBytes, int kLanes>
class SparseWeights {
 public:
  // `variances` has a value for each feature, or is empty if they are all 1.
  SparseWeights(const Features& features, Buffer<Lanes<kLanes>> variances)
      : features_(features), weights_(features.sparse_width()), variances_(std::move(variances)) {
    std::ranges::fill(weights_, Lanes<kLanes>{});
  }

  const Lanes<kLanes>& operator[](std::int64_t feature) const { return weights_[feature]; }

  TEXTGRAPH_INLINE Lanes<kLanes> dot(Index row) const {
    return sum(row, weights_, [](float value) TEXTGRAPH_INLINE { return value; });
  }

  // Σ_j v_j x_j²
  TEXTGRAPH_INLINE Lanes<kLanes> squared_norm(Index row) const {
    if (!variances_.empty()) {
      return sum(row, variances_, [](float value) TEXTGRAPH_INLINE { return value * value; });
    }
    float total = 0;
    for_each_entry(row,
                   [&](std::int64_t, float value) TEXTGRAPH_INLINE { total += value * value; });
    Lanes<kLanes> result;
    result.fill(total);
    return result;
  }

  // w_j += step v_j x_j
  TEXTGRAPH_INLINE void add(Index row, const Lanes<kLanes>& steps) {
    Vector step[kVectors];
    for (int k = 0; k < kVectors; ++k) step[k] = vectors(steps)[k];
    Lanes<kLanes>* const weights = weights_.data();
    const Lanes<kLanes>* const variances = variances_.data();
    for_each_entry(row, [&](std::int64_t feature, float value) TEXTGRAPH_INLINE {
      for (int k = 0; k < kVectors; ++k) {
        Vector change = value * step[k];
        if (variances) change *= vectors(variances[feature])[k];
        reinterpret_cast<Vector*>(&weights[feature])[k] += change;
      }
    });
  }

  TEXTGRAPH_INLINE void prefetch_offsets(Index row) const {
    for (const SparseBlock& block : features_.sparse) {
      __builtin_prefetch(&block.pattern->offsets[row]);
    }
  }

  // The processor follows a long row by itself, once its start has been read.
  TEXTGRAPH_INLINE void prefetch_entries(Index row) const {
    constexpr Offset kLineEntries = 16, kMaxEntries = 8 * kLineEntries;
    for (const auto& [pattern, values] : features_.sparse) {
      const Offset begin = pattern->offsets[row];
      const Offset end = std::min(pattern->offsets[row + 1], begin + kMaxEntries);
      for (Offset at = begin - begin % kLineEntries; at < end; at += kLineEntries) {
        __builtin_prefetch(pattern->indices.data() + at);
        __builtin_prefetch(values.data() + at);
      }
    }
  }

 private:
  static constexpr int kVectorBytes = std::min<int>(kBytes, sizeof(Lanes<kLanes>));
  static constexpr int kVectors = sizeof(Lanes<kLanes>) / kVectorBytes;
  using Vector = FloatVector<kVectorBytes>;

  TEXTGRAPH_INLINE static const Vector* vectors(const Lanes<kLanes>& lanes) {
    return reinterpret_cast<const Vector*>(&lanes);
  }

  TEXTGRAPH_INLINE void for_each_entry(Index row, auto visit) const {
    std::int64_t first_feature = 0;
    for (const auto& [pattern, values] : features_.sparse) {
      const Index* const columns = pattern->indices.data();
      const Weight* const data = values.data();
      for (Offset at = pattern->offsets[row], end = pattern->offsets[row + 1]; at < end; ++at) {
        visit(first_feature + columns[at], data[at]);
      }
      first_feature += pattern->columns;
    }
  }

  TEXTGRAPH_INLINE Lanes<kLanes> sum(Index row, const Buffer<Lanes<kLanes>>& table,
                                     auto factor) const {
    Vector sums[kVectors]{};
    const Lanes<kLanes>* const rows = table.data();
    for_each_entry(row, [&](std::int64_t feature, float value) TEXTGRAPH_INLINE {
      for (int k = 0; k < kVectors; ++k) sums[k] += factor(value) * vectors(rows[feature])[k];
    });
    Lanes<kLanes> result;
    for (int k = 0; k < kVectors; ++k) reinterpret_cast<Vector*>(&result)[k] = sums[k];
    return result;
  }

  const Features& features_;
  Buffer<Lanes<kLanes>> weights_;
  Buffer<Lanes<kLanes>> variances_;
};

// The weights of dense features, and the intercept as one more. Each class has its own row, so
// that a class for which an example has been shrunk costs nothing.
template <int kBytes>
class DenseWeights {
 public:
  DenseWeights(const Features& features, int classes)
      : features_(features),
        lines_(features.dense_width() / kLineWidth + 1),
        example_(lines_, Line{}),
        weights_(lines_ * classes, Line{}) {
    example_.back()[features.dense_width() % kLineWidth] = 1;
  }

  float at(int lane, std::int64_t feature) const {
    return weights_[lane * lines_ + feature / kLineWidth][feature % kLineWidth];
  }

  // Selects the example that the methods below use.
  TEXTGRAPH_INLINE void load(Index row) {
    float* target = reinterpret_cast<float*>(example_.data());
    for (const DenseBlock& block : features_.dense) {
      const float* const source = block.values.row(row);
      const float scale = block.scale;
#pragma omp simd
      for (std::int64_t k = 0; k < block.values.width; ++k) target[k] = scale * source[k];
      target += block.values.width;
    }
  }

  TEXTGRAPH_INLINE void prefetch(Index row) const {
    for (const DenseBlock& block : features_.dense) {
      for (std::int64_t k = 0; k < block.values.width; k += kLineWidth) {
        __builtin_prefetch(block.values.row(row) + k);
      }
    }
  }

  // Adds x·w + b to the scores of the classes in the mask.
  TEXTGRAPH_INLINE void add_dots(LaneMask mask, float* scores) const {
    while (std::popcount(mask) >= kTogether) add_next_dots<kTogether>(mask, scores);
    while (mask) add_next_dots<1>(mask, scores);
  }

  TEXTGRAPH_INLINE float squared_norm() const { return dots<1>({example_.data()})[0]; }

  TEXTGRAPH_INLINE void add(int lane, float step) {
    const Vector* const source = reinterpret_cast<const Vector*>(example_.data());
    Vector* const target = reinterpret_cast<Vector*>(&weights_[lane * lines_]);
    for (std::int64_t k = 0, end = lines_ * kVectors; k < end; ++k) target[k] += step * source[k];
  }

 private:
  static constexpr int kLineWidth = 16;
  using Line = Lanes<kLineWidth>;
  using Vector = FloatVector<kBytes>;
  static constexpr int kVectors = sizeof(Line) / kBytes;
  static constexpr int kTogether = kBytes >= 32 ? 4 : 2;  // as many as the registers hold

  template <int kCount>
  TEXTGRAPH_INLINE void add_next_dots(LaneMask& mask, float* scores) const {
    std::array<int, kCount> lanes;
    std::array<const Line*, kCount> rows;
    for (int n = 0; n < kCount; ++n, mask &= mask - 1) {
      lanes[n] = std::countr_zero(mask);
      rows[n] = &weights_[lanes[n] * lines_];
    }
    const std::array<float, kCount> products = dots<kCount>(rows);
    for (int n = 0; n < kCount; ++n) scores[lanes[n]] += products[n];
  }

  // Sums are 16 wide with every instruction set, so that they round alike.
  template <int kCount>
  TEXTGRAPH_INLINE std::array<float, kCount> dots(std::array<const Line*, kCount> rows) const {
    Vector sums[kCount][kVectors]{};
    for (std::int64_t line = 0; line < lines_; ++line) {
#pragma GCC unroll 4
      for (int k = 0; k < kVectors; ++k) {
        const Vector values = reinterpret_cast<const Vector*>(&example_[line])[k];
#pragma GCC unroll 4
        for (int n = 0; n < kCount; ++n) {
          sums[n][k] += values * reinterpret_cast<const Vector*>(rows[n] + line)[k];
        }
      }
    }
    std::array<float, kCount> result;
#pragma GCC unroll 4
    for (int n = 0; n < kCount; ++n) {
      Line line;
      for (int k = 0; k < kVectors; ++k) reinterpret_cast<Vector*>(&line)[k] = sums[n][k];
      const auto* const quarters = reinterpret_cast<const FloatVector<16>*>(&line);
      const FloatVector<16> sum = (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
      result[n] = (sum[0] + sum[2]) + (sum[1] + sum[3]);
    }
    return result;
  }

  const Features& features_;
  const std::int64_t lines_;
  Buffer<Line> example_;
  Buffer<Line> weights_;
};

}  // namespace textgraph
