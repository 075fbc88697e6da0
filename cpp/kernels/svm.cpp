#include "kernels/svm.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "kernels/random.hpp"

namespace textgraph {
namespace {

// On the spread of the projected gradients, in units of the margin. Less changes few answers.
constexpr float kTolerance = 0.25f;
constexpr int kMostPasses = 60;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

struct Example {
  Index row;
  float sign;
  float slack;          // 1 / 2|c|, which the squared hinge adds to the dual's diagonal
  float curvature = 0;  // found when first needed: most examples never reach the margin
  float dual = 0;
};

class Plane {
 public:
  Plane(const Features& features, std::span<const float> variances)
      : features_(features),
        variances_(variances),
        weights_(variances.size() + features.dense.width + 1) {}

  TEXTGRAPH_INLINE float margin(Index row) const {
    const Index* columns = features_.rows.tokens.data();
    const Weight* values = features_.weights.data();
    Offset at = features_.rows.offsets[row];
    const Offset end = features_.rows.offsets[row + 1];
    float sums[4]{};  // several, so that no addition waits for the one before
    for (; at + 4 <= end; at += 4) {
      for (int k = 0; k < 4; ++k) sums[k] += values[at + k] * weights_[columns[at + k]];
    }
    for (; at < end; ++at) sums[0] += values[at] * weights_[columns[at]];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]) + weights_.back() +
           dot(features_.dense.row(row), &weights_[variances_.size()], features_.dense.width);
  }

  TEXTGRAPH_INLINE float squared_length(Index row) const {
    const float* dense = features_.dense.row(row);
    float sum = 1 + dot(dense, dense, features_.dense.width);
    for (Offset at = features_.rows.offsets[row]; at < features_.rows.offsets[row + 1]; ++at) {
      sum += variances_[features_.rows.tokens[at]] * features_.weights[at] * features_.weights[at];
    }
    return sum;
  }

  TEXTGRAPH_INLINE void add(Index row, float step) {
    for (Offset at = features_.rows.offsets[row]; at < features_.rows.offsets[row + 1]; ++at) {
      const Index column = features_.rows.tokens[at];
      weights_[column] += step * variances_[column] * features_.weights[at];
    }
    const float* dense = features_.dense.row(row);
    float* target = &weights_[variances_.size()];
#pragma omp simd
    for (std::int64_t k = 0; k < features_.dense.width; ++k) target[k] += step * dense[k];
    weights_.back() += step;
  }

  std::vector<float> release() { return std::move(weights_); }

 private:
  const Features& features_;
  std::span<const float> variances_;
  std::vector<float> weights_;
};

// Examples that lie well beyond the margin are set aside, and checked again before it ends.
TEXTGRAPH_INLINE inline void descend(Plane& plane, std::vector<Example>& examples, Random& random) {
  std::size_t active = examples.size();
  float set_aside_above = kInfinity;
  for (int pass = 0; pass < kMostPasses; ++pass) {
    for (std::size_t at = 0; at + 1 < active; ++at) {
      std::swap(examples[at], examples[at + random.next() % (active - at)]);
    }
    float highest = 0, lowest = 0;
    const bool saw_all = active == examples.size();
    for (std::size_t at = 0; at < active;) {
      Example& each = examples[at];
      const float gradient = each.sign * plane.margin(each.row) - 1 + each.slack * each.dual;
      if (each.dual == 0 && gradient > set_aside_above) {
        std::swap(each, examples[--active]);
        continue;
      }
      ++at;
      if (each.dual == 0 && gradient >= 0) continue;
      highest = std::max(highest, gradient);
      lowest = std::min(lowest, gradient);
      if (each.curvature == 0) each.curvature = plane.squared_length(each.row) + each.slack;
      const float dual = std::max(each.dual - gradient / each.curvature, 0.0f);
      plane.add(each.row, each.sign * (dual - each.dual));
      each.dual = dual;
    }
    set_aside_above = highest > 0 ? highest : kInfinity;
    if (highest - lowest <= kTolerance) {
      if (saw_all) return;
      active = examples.size();
    }
  }
}

}  // namespace

std::vector<float> fit_svm(const Features& features, std::span<const float> variances,
                           std::span<const float> signed_costs, std::uint64_t seed) {
  const Corpus& rows = features.rows;
  if (features.weights.size() != rows.tokens.size() || features.dense.height != rows.documents() ||
      std::ssize(variances) != rows.words || std::ssize(signed_costs) != rows.documents()) {
    throw std::invalid_argument("the features, variances and costs do not fit each other");
  }
  std::vector<Example> examples;
  for (Index row = 0; row < rows.documents(); ++row) {
    const float cost = signed_costs[row];
    if (cost != 0) examples.push_back({row, std::copysign(1.0f, cost), 0.5f / std::abs(cost)});
  }
  Plane plane(features, variances);
  Random random(seed);
  dispatch(widest_instructions(), [&](auto) TEXTGRAPH_INLINE { descend(plane, examples, random); });
  return plane.release();
}

}  // namespace textgraph
