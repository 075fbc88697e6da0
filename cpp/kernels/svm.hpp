#pragma once

#include "kernels/csr_view.hpp"
#include "kernels/dense.hpp"

namespace textgraph {

struct SparseBlock {
  const CsrView* pattern;
  std::span<const Weight> values;
};

struct DenseBlock {
  Dense<const float> values;
  float scale;
};

// A design matrix whose columns are the sparse blocks' and then the dense blocks', side by side.
// Every base learner and fold can thus read the same blocks, and none is copied.
struct Features {
  std::vector<SparseBlock> sparse;
  std::vector<DenseBlock> dense;

  std::int64_t sparse_width() const;
  std::int64_t dense_width() const;
};

struct SvmProblem {
  Features features;
  std::span<const Index> rows;             // each example's row of the features
  Dense<const bool> targets;               // examples by classes
  std::span<const float> costs;            // of each example; 0 leaves it out
  std::span<const float> positive_scales;  // by class: multiplies its positive examples' costs
  int ratio_power;                         // 0, 1 or 2
  float tolerance;  // a class is done when an epoch improves its dual objective by less than this
  std::uint64_t seed;
};

// One-vs-rest linear SVMs, by the dual coordinate descent of Hsieh et al. 2008. Each minimises
//
//     ½ Σ_j w_j² / v_j + ½ b² + Σ_i c_i max(0, 1 - y_i (x_i·w + b))²
//
// A dense feature's prior variance v is 1. A sparse feature's is |r|^ratio_power, where r is its
// naive Bayes log-count ratio for the class, scaled to a mean of 1 over the stored entries.
//
// Up to 16 classes are solved together in vector lanes, so that a sparse row is read once for all
// of them. The result depends on neither the number of threads nor the instruction set.
//
// `duals` (examples by classes) holds the starting point, which may be zeros, and receives the
// solution. `weights` (features, then the intercept b, by classes) receives the hyperplanes.
void fit_svms(const SvmProblem& problem, Dense<float> duals, Dense<float> weights,
              const Execution& execution, Instructions instructions);

}  // namespace textgraph
