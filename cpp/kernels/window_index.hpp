#pragma once

#include <algorithm>

#include "kernels/csr_view.hpp"

namespace textgraph {

enum class Counting {
  kWindows,  // a window counts once for two words, as in the TextGCN paper
  kPairs,    // it counts once for each pair of positions, as in the authors' code
};

// An inverted index for sliding-window co-occurrence counts. Windows are never materialised:
// each is identified by its start position, so a token's windows are an interval, and two
// tokens share as many windows as their intervals overlap.
class WindowIndex {
 public:
  WindowIndex(const CsrView& corpus, int window, Counting counting, const Execution& execution);

  int window() const { return window_; }
  // A document shorter than the window, even an empty one, is a single window.
  std::int64_t windows() const { return windows_; }
  const std::vector<std::int64_t>& window_frequencies() const { return window_frequency_; }

  // The number of callbacks that visit_neighbors makes, and its prefix sums over words.
  Offset work(Index word) const { return cumulative_work_[word + 1] - cumulative_work_[word]; }
  std::span<const Offset> cumulative_work() const { return cumulative_work_; }

  // Calls visit(other word, shared windows) for each token near an occurrence of the word. The
  // word itself is among them, and the count may be zero.
  template <typename Visit>
  void visit_neighbors(Index word, Visit visit) const {
    constexpr Offset kPrefetchDistance = 6;
    constexpr int kPrefetchLines = 6;  // the neighbours in a window of 20
    const Token* const tokens = tokens_.data();
    const Offset last = starts_[word + 1] - 1;
    for (Offset at = starts_[word]; at <= last; ++at) {
      // Occurrences are scattered over the corpus, so each would begin with cache misses.
      const Token* upcoming =
          tokens + occurrences_[std::min(at + kPrefetchDistance, last)].window_begin;
      for (int line = 0; line < kPrefetchLines; ++line) {
        __builtin_prefetch(reinterpret_cast<const void*>(std::uintptr_t(upcoming) + line * 64));
      }
      const auto [window_begin, window_end, token_end] = occurrences_[at];
      for (Position position = window_begin; position != token_end; ++position) {
        const Token token = tokens[position];
        const std::int64_t shared = std::int64_t(std::min(window_end, position + 1)) -
                                    std::max(window_begin, token.window_begin);
        visit(token.word, std::uint32_t(std::max<std::int64_t>(shared, 0)));
      }
    }
  }

 private:
  using Position = std::uint32_t;

  // Counted in the windows that start in [window_begin, its own position].
  struct Token {
    Index word;
    Position window_begin;
  };
  // Counted in the windows that start in [window_begin, window_end), which cover the tokens
  // [window_begin, token_end).
  struct Occurrence {
    Position window_begin;
    Position window_end;
    Position token_end;
  };

  int window_;
  std::int64_t windows_ = 0;
  std::vector<std::int64_t> window_frequency_;
  std::vector<Offset> starts_;  // of each word's occurrences
  std::vector<Offset> cumulative_work_;
  Buffer<Token> tokens_;
  Buffer<Occurrence> occurrences_;
};

}  // namespace textgraph
