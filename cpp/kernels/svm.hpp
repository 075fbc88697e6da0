#pragma once

#include "kernels/csr_view.hpp"
#include "kernels/dense.hpp"

namespace textgraph {

// Each document has some sparse features, and then some dense ones.
struct Features {
  const CsrView& pattern;
  std::span<const Weight> weights;
  Dense<const float> dense;
};

// One linear SVM, by the dual coordinate descent of Hsieh et al. 2008. It minimises
//
//     ½ Σ_j w_j² / v_j + ½ b² + Σ_i |c_i| max(0, 1 - sign(c_i) (x_i·w + b))²
//
// A sparse feature's variance v is given, and a dense one's is 1. A document whose signed cost c is
// 0 is left out. All classes and folds can thus share one copy of the features.
// Returns the sparse features' weights, the dense ones', and the intercept b.
std::vector<float> fit_svm(const Features& features, std::span<const float> variances,
                           std::span<const float> signed_costs, std::uint64_t seed);

}  // namespace textgraph
