#pragma once

#include "kernels/dense.hpp"
#include "kernels/ngrams.hpp"

namespace textgraph {

// Each row's greatest dot product with a prototype of its class. `prototypes` has a column for
// each of a class's, and a row for each of `keys`: class × vectors.columns + feature.
std::vector<float> nearest_prototypes(const CsrView& vectors, std::span<const Weight> weights,
                                      std::span<const std::int64_t> classes, const KeyIndex& keys,
                                      Dense<const std::int8_t> prototypes);

}  // namespace textgraph
