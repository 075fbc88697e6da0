#include "kernels/svm.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "kernels/random.hpp"

namespace textgraph {
namespace {

// Stopping tolerance on the projected gradients' range. A smaller one changes few predictions.
constexpr float kTolerance = 0.25f;
constexpr int kMaxIterations = 60;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

struct Example {
  Index row;
  float sign;
  float diagonal;       // D_ii = 1 / 2|c|, which the squared hinge adds to the dual's diagonal
  float curvature = 0;  // Q_ii + D_ii, computed lazily: most examples never violate the margin
  float alpha = 0;
};

class LinearModel {
 public:
  LinearModel(const Features& features, std::span<const float> variances)
      : features_(features),
        variances_(variances),
        weights_(variances.size() + features.dense.width + 1) {}

  TEXTGRAPH_INLINE float decision_function(Index row) const {
    const Index* columns = features_.pattern.indices.data();
    const Weight* values = features_.weights.data();
    Offset at = features_.pattern.offsets[row];
    const Offset end = features_.pattern.offsets[row + 1];
    float sums[4]{};  // independent accumulators hide the latency of addition
    for (; at + 4 <= end; at += 4) {
      for (int k = 0; k < 4; ++k) sums[k] += values[at + k] * weights_[columns[at + k]];
    }
    for (; at < end; ++at) sums[0] += values[at] * weights_[columns[at]];
    return (sums[0] + sums[1]) + (sums[2] + sums[3]) + weights_.back() +
           dot(features_.dense.row(row), &weights_[variances_.size()], features_.dense.width);
  }

  TEXTGRAPH_INLINE float squared_norm(Index row) const {
    const float* dense = features_.dense.row(row);
    float sum = 1 + dot(dense, dense, features_.dense.width);
    for (Offset at = features_.pattern.offsets[row]; at < features_.pattern.offsets[row + 1];
         ++at) {
      sum +=
          variances_[features_.pattern.indices[at]] * features_.weights[at] * features_.weights[at];
    }
    return sum;
  }

  TEXTGRAPH_INLINE void add(Index row, float step) {
    for (Offset at = features_.pattern.offsets[row]; at < features_.pattern.offsets[row + 1];
         ++at) {
      const Index column = features_.pattern.indices[at];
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

// With shrinking: examples well beyond the margin leave the active set, and are all checked again
// before convergence is accepted.
TEXTGRAPH_INLINE inline void dual_coordinate_descent(LinearModel& model,
                                                     std::vector<Example>& examples,
                                                     Random& random) {
  std::size_t active = examples.size();
  float shrinking_threshold = kInfinity;
  for (int iteration = 0; iteration < kMaxIterations; ++iteration) {
    for (std::size_t at = 0; at + 1 < active; ++at) {
      std::swap(examples[at], examples[at + random.next() % (active - at)]);
    }
    float max_gradient = 0, min_gradient = 0;
    const bool is_unshrunk = active == examples.size();
    for (std::size_t at = 0; at < active;) {
      Example& example = examples[at];
      const float gradient = example.sign * model.decision_function(example.row) - 1 +
                             example.diagonal * example.alpha;
      if (example.alpha == 0 && gradient > shrinking_threshold) {
        std::swap(example, examples[--active]);
        continue;
      }
      ++at;
      if (example.alpha == 0 && gradient >= 0) continue;
      max_gradient = std::max(max_gradient, gradient);
      min_gradient = std::min(min_gradient, gradient);
      if (example.curvature == 0) {
        example.curvature = model.squared_norm(example.row) + example.diagonal;
      }
      const float alpha = std::max(example.alpha - gradient / example.curvature, 0.0f);
      model.add(example.row, example.sign * (alpha - example.alpha));
      example.alpha = alpha;
    }
    shrinking_threshold = max_gradient > 0 ? max_gradient : kInfinity;
    if (max_gradient - min_gradient <= kTolerance) {
      if (is_unshrunk) return;
      active = examples.size();
    }
  }
}

}  // namespace

std::vector<float> fit_svm(const Features& features, std::span<const float> variances,
                           std::span<const float> signed_costs, std::uint64_t seed) {
  const CsrView& pattern = features.pattern;
  if (features.weights.size() != pattern.indices.size() ||
      features.dense.height != pattern.rows() || std::ssize(variances) != pattern.columns ||
      std::ssize(signed_costs) != pattern.rows()) {
    throw std::invalid_argument("the features, variances and costs do not fit each other");
  }
  std::vector<Example> examples;
  for (Index row = 0; row < pattern.rows(); ++row) {
    const float cost = signed_costs[row];
    if (cost != 0) examples.push_back({row, std::copysign(1.0f, cost), 0.5f / std::abs(cost)});
  }
  LinearModel model(features, variances);
  Random random(seed);
  dispatch(widest_instructions(),
           [&](auto) TEXTGRAPH_INLINE { dual_coordinate_descent(model, examples, random); });
  return model.release();
}

}  // namespace textgraph
