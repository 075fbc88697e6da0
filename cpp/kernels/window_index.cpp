#include "kernels/window_index.hpp"

#include <numeric>
#include <stdexcept>

namespace textgraph {

WindowIndex::WindowIndex(const Corpus& corpus, int window, Counting counting)
    : windows_with_(corpus.words),
      starts_(std::size_t(corpus.words) + 1),
      work_before_(std::size_t(corpus.words) + 1),
      tokens_(corpus.tokens.size()),
      occurrences_(corpus.tokens.size()) {
  if (window < 1) throw std::invalid_argument("window must be at least 1");
  for (const Index word : corpus.tokens) ++starts_[word + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());

  std::vector<Offset> next(starts_);
  std::vector<Offset> counted_up_to(corpus.words);
  for (Index document = 0; document < corpus.documents(); ++document) {
    const Offset begin = corpus.offsets[document];
    const Offset end = corpus.offsets[document + 1];
    const Offset last_start = std::max(begin, end - window);
    windows_ += last_start - begin + 1;
    for (Offset position = begin; position < end; ++position) {
      const Index word = corpus.tokens[position];
      const Offset past = std::min(position, last_start) + 1;
      const Offset earliest = std::max(begin, position - window + 1);
      // Skipping the windows of the word's previous occurrence credits each window to it once.
      const Offset first_new = std::max(earliest, counted_up_to[word]);
      counted_up_to[word] = past;
      windows_with_[word] += past - first_new;

      const Offset first = counting == Counting::kWindows ? first_new : earliest;
      const Offset reach = first == past ? first : std::min(past - 1 + window, end);
      tokens_[position] = {word, Position(first), Position(past)};
      occurrences_[next[word]++] = {Position(first), Position(past), Position(reach)};
      work_before_[word + 1] += reach - first;
    }
  }
  std::partial_sum(work_before_.begin(), work_before_.end(), work_before_.begin());
}

}  // namespace textgraph
