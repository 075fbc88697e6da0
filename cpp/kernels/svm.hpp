#pragma once

#include "kernels/corpus.hpp"
#include "kernels/dense.hpp"

namespace textgraph {

// Each document has some sparse features, and then some dense ones.
struct Features {
  const Corpus& rows;
  std::span<const Weight> weights;
  Dense<const float> dense;
};

// One linear SVM, by the dual coordinate descent of Hsieh et al. 2008. It minimises
//
//     ½ Σ_j w_j² / v_j + ½ b² + Σ_i |c_i| max(0, 1 - sign(c_i) (x_i·w + b))²
//
// A sparse feature's variance v is given, and a dense one's is 1. A document whose signed cost c is
// 0 is left out. So every class and every fold can read one copy of the features, at once.
// Returns the sparse features' weights, the dense ones', and b.
std::vector<float> fit_svm(const Features& features, std::span<const float> variances,
                           std::span<const float> signed_costs, std::uint64_t seed);

}  // namespace textgraph
