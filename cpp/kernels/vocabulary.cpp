#include "kernels/vocabulary.hpp"

#include <stdexcept>

namespace textgraph {

std::vector<Offset> count_words(const Corpus& corpus, std::span<const bool> chosen) {
  if (std::ssize(chosen) != corpus.documents()) {
    throw std::invalid_argument("each document must be chosen or not");
  }
  std::vector<Offset> counts(corpus.words);
  for (Index document = 0; document < corpus.documents(); ++document) {
    if (!chosen[document]) continue;
    for (const Index word : corpus.document(document)) ++counts[word];
  }
  return counts;
}

Renumbered renumber(const Corpus& corpus, std::span<const Index> new_ids) {
  if (std::ssize(new_ids) != corpus.words) throw std::invalid_argument("each word needs a new id");
  Renumbered result;
  result.tokens.resize(corpus.tokens.size());  // an end that is never written costs no memory
  Offset kept = 0;
  for (Index document = 0; document < corpus.documents(); ++document) {
    Offset unknown = 0;
    for (const Index word : corpus.document(document)) {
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
