#include "kernels/window_index.hpp"

#include <numeric>
#include <stdexcept>
#include <utility>

namespace textgraph {
namespace {

constexpr std::size_t kDocumentsBetweenReports = 1 << 14;

// What one stretch of the corpus has of one word.
struct Tally {
  std::uint32_t next = 0;  // at first its occurrences, and then the place of the next
  std::uint32_t counted_up_to = 0;
  std::uint64_t windows = 0;
  Offset work = 0;
};

}  // namespace

WindowIndex::WindowIndex(const Corpus& corpus, int window, Counting counting,
                         const Execution& execution)
    : windows_with_(corpus.words),
      starts_(std::size_t(corpus.words) + 1),
      work_before_(std::size_t(corpus.words) + 1),
      tokens_(corpus.tokens.size()),
      occurrences_(corpus.tokens.size()) {
  if (window < 1) throw std::invalid_argument("window must be at least 1");
  // A stretch for each thread, unless their tallies would outweigh the index.
  const Offset affordable = std::ssize(corpus.tokens) / (2 * Offset(corpus.words) + 1);
  const std::vector<RowRange> stretches =
      split_by_work(corpus.offsets, std::min<Offset>(execution.threads, affordable));
  std::vector<std::vector<Tally>> tallies(stretches.size());

  run_tasks(stretches.size(), {execution.threads}, [&](int, std::size_t stretch) {
    tallies[stretch].resize(corpus.words);
    const Offset end = corpus.offsets[stretches[stretch].end];
    for (Offset at = corpus.offsets[stretches[stretch].begin]; at < end; ++at) {
      ++tallies[stretch][corpus.tokens[at]].next;
    }
  });
  Position placed = 0;
  for (Index word = 0; word < corpus.words; ++word) {
    for (std::vector<Tally>& each : tallies) placed += std::exchange(each[word].next, placed);
    starts_[word + 1] = placed;
  }

  run_tasks(stretches.size(), {execution.threads}, [&](int worker, std::size_t stretch) {
    for (std::size_t document = stretches[stretch].begin; document < stretches[stretch].end;
         ++document) {
      if (worker == 0 && execution.progress && document % kDocumentsBetweenReports == 0) {
        execution.progress(0);
      }
      const Offset begin = corpus.offsets[document];
      const Offset end = corpus.offsets[document + 1];
      const Offset last_start = std::max(begin, end - window);
      for (Offset position = begin; position < end; ++position) {
        const Index word = corpus.tokens[position];
        Tally& tally = tallies[stretch][word];
        const Offset past = std::min(position, last_start) + 1;
        const Offset earliest = std::max(begin, position - window + 1);
        // Skipping the windows of the word's previous occurrence credits each window to it once.
        const Offset first_new = std::max<Offset>(earliest, tally.counted_up_to);
        tally.counted_up_to = Position(past);
        tally.windows += past - first_new;

        const Offset first = counting == Counting::kWindows ? first_new : earliest;
        const Offset reach = first == past ? first : std::min(past - 1 + window, end);
        tokens_[position] = {word, Position(first), Position(past)};
        occurrences_[tally.next++] = {Position(first), Position(past), Position(reach)};
        tally.work += reach - first;
      }
    }
  });

  for (const std::vector<Tally>& each : tallies) {
    for (Index word = 0; word < corpus.words; ++word) {
      windows_with_[word] += each[word].windows;
      work_before_[word + 1] += each[word].work;
    }
  }
  std::partial_sum(work_before_.begin(), work_before_.end(), work_before_.begin());
  for (Index document = 0; document < corpus.documents(); ++document) {
    windows_ += std::max<Offset>(std::ssize(corpus.document(document)) - window, 0) + 1;
  }
}

}  // namespace textgraph
