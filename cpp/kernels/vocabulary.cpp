#include "kernels/vocabulary.hpp"

#include <stdexcept>

namespace textgraph {

std::vector<Offset> count_words(const CsrView& corpus, std::span<const bool> mask) {
  if (std::ssize(mask) != corpus.rows()) {
    throw std::invalid_argument("the mask needs a value for each document");
  }
  std::vector<Offset> counts(corpus.columns);
  for (Index document = 0; document < corpus.rows(); ++document) {
    if (!mask[document]) continue;
    for (const Index word : corpus.row(document)) ++counts[word];
  }
  return counts;
}

Remapped remap_ids(const CsrView& corpus, std::span<const Index> new_ids) {
  if (std::ssize(new_ids) != corpus.columns)
    throw std::invalid_argument("each word needs a new id");
  Remapped result;
  result.tokens.resize(corpus.indices.size());  // an end that is never written costs no memory
  Offset kept = 0;
  for (Index document = 0; document < corpus.rows(); ++document) {
    Offset unknown = 0;
    for (const Index word : corpus.row(document)) {
      const Index id = new_ids[word];
      result.tokens[kept] = id;
      kept += id >= 0;
      unknown += id == kUnknownWord;
    }
    result.offsets.push_back(kept);
    result.unknown.push_back(unknown);
  }
  result.tokens.resize(kept);
  return result;
}

}  // namespace textgraph
