#include "kernels/vocabulary.hpp"

#include <algorithm>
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

Buffer<Index> concatenate_ranges(std::span<const Index> ids, std::span<const Offset> starts,
                                 std::span<const Offset> lengths) {
  if (starts.size() != lengths.size()) throw std::invalid_argument("each start needs a length");
  Offset total = 0;
  for (std::size_t at = 0; at < starts.size(); ++at) {
    if (starts[at] < 0 || lengths[at] < 0 || lengths[at] > std::ssize(ids) - starts[at]) {
      throw std::invalid_argument("a range lies outside the ids");
    }
    total += lengths[at];
  }
  Buffer<Index> result(total);
  Index* end = result.data();
  for (std::size_t at = 0; at < starts.size(); ++at) {
    end = std::copy_n(ids.data() + starts[at], lengths[at], end);
  }
  return result;
}

}  // namespace textgraph
