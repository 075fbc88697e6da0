#include "kernels/window_index.hpp"

#include <numeric>
#include <stdexcept>
#include <utility>

namespace textgraph {
namespace {

constexpr std::size_t kDocumentsBetweenReports = 1 << 14;

// One word's counts within one chunk of the corpus.
struct WordCounts {
  std::uint32_t next = 0;  // its frequency in the first pass, and then its write position
  std::uint32_t counted_up_to = 0;
  std::uint64_t windows = 0;
  Offset work = 0;
};

}  // namespace

WindowIndex::WindowIndex(const CsrView& corpus, int window, Counting counting,
                         const Execution& execution)
    : window_(window),
      window_frequency_(corpus.columns),
      starts_(std::size_t(corpus.columns) + 1),
      cumulative_work_(std::size_t(corpus.columns) + 1),
      tokens_(corpus.indices.size()),
      occurrences_(corpus.indices.size()) {
  if (window < 1) throw std::invalid_argument("window must be at least 1");
  // A chunk for each thread, unless their counts would take more memory than the index.
  const Offset max_chunks = std::ssize(corpus.indices) / (2 * Offset(corpus.columns) + 1);
  const std::vector<RowRange> chunks =
      split_by_work(corpus.offsets, std::min<Offset>(execution.threads, max_chunks));
  std::vector<std::vector<WordCounts>> chunk_counts(chunks.size());

  run_tasks(chunks.size(), {execution.threads}, [&](int, std::size_t chunk) {
    chunk_counts[chunk].resize(corpus.columns);
    const Offset end = corpus.offsets[chunks[chunk].end];
    for (Offset at = corpus.offsets[chunks[chunk].begin]; at < end; ++at) {
      ++chunk_counts[chunk][corpus.indices[at]].next;
    }
  });
  Position placed = 0;
  for (Index word = 0; word < corpus.columns; ++word) {
    for (std::vector<WordCounts>& each : chunk_counts)
      placed += std::exchange(each[word].next, placed);
    starts_[word + 1] = placed;
  }

  run_tasks(chunks.size(), {execution.threads}, [&](int worker, std::size_t chunk) {
    for (std::size_t document = chunks[chunk].begin; document < chunks[chunk].end; ++document) {
      if (worker == 0 && execution.progress && document % kDocumentsBetweenReports == 0) {
        execution.progress(0);
      }
      const Offset begin = corpus.offsets[document];
      const Offset end = corpus.offsets[document + 1];
      const Offset last_start = std::max(begin, end - window);
      for (Offset position = begin; position < end; ++position) {
        const Index word = corpus.indices[position];
        WordCounts& counts = chunk_counts[chunk][word];
        const Offset window_end = std::min(position, last_start) + 1;
        const Offset earliest = std::max(begin, position - window + 1);
        // Skipping the windows of the word's previous occurrence credits each window to it once.
        const Offset first_new = std::max<Offset>(earliest, counts.counted_up_to);
        counts.counted_up_to = Position(window_end);
        counts.windows += window_end - first_new;

        const Offset first = counting == Counting::kWindows ? first_new : earliest;
        const Offset token_end =
            first == window_end ? first : std::min(window_end - 1 + window, end);
        tokens_[position] = {word, Position(first)};
        occurrences_[counts.next++] = {Position(first), Position(window_end), Position(token_end)};
        counts.work += token_end - first;
      }
    }
  });

  for (const std::vector<WordCounts>& each : chunk_counts) {
    for (Index word = 0; word < corpus.columns; ++word) {
      window_frequency_[word] += each[word].windows;
      cumulative_work_[word + 1] += each[word].work;
    }
  }
  std::partial_sum(cumulative_work_.begin(), cumulative_work_.end(), cumulative_work_.begin());
  for (Index document = 0; document < corpus.rows(); ++document) {
    windows_ += std::max<Offset>(std::ssize(corpus.row(document)) - window, 0) + 1;
  }
}

}  // namespace textgraph
