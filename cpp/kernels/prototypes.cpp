#include "kernels/prototypes.hpp"

#include <algorithm>
#include <stdexcept>

namespace textgraph {

std::vector<float> nearest_prototypes(const CsrView& vectors, std::span<const Weight> weights,
                                      std::span<const std::int64_t> classes, const KeyIndex& keys,
                                      Dense<const std::int8_t> prototypes) {
  if (weights.size() != vectors.indices.size() || std::ssize(classes) != vectors.rows()) {
    throw std::invalid_argument("each entry needs one weight, and each row one class");
  }
  if (prototypes.height != keys.size() || prototypes.width < 1) {
    throw std::invalid_argument("the prototypes need a row for each key, and a column");
  }
  std::vector<float> greatest(vectors.rows()), products(prototypes.width);
  Buffer<NgramKey> wanted;
  Buffer<Index> found;
  for (Index row = 0; row < vectors.rows(); ++row) {
    const std::uint64_t first_key = std::uint64_t(classes[row]) * std::uint64_t(vectors.columns);
    wanted.resize(vectors.row(row).size());
    std::ranges::transform(vectors.row(row), wanted.begin(),
                           [&](Index feature) { return NgramKey(first_key + feature); });
    found.clear();
    keys.find_all(wanted, true, found);
    std::ranges::fill(products, 0.0f);
    float* const sums = products.data();
    for (std::size_t at = 0; at < found.size(); ++at) {
      if (found[at] == KeyIndex::kAbsent) continue;
      const Weight weight = weights[vectors.offsets[row] + at];
      const std::int8_t* const values = prototypes.row(found[at]);
#pragma omp simd
      for (std::int64_t k = 0; k < prototypes.width; ++k) sums[k] += weight * values[k];
    }
    greatest[row] = std::ranges::max(products);
  }
  return greatest;
}

}  // namespace textgraph
