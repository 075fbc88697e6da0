#pragma once

#include <algorithm>

#include "kernels/corpus.hpp"

namespace textgraph {

enum class Counting {
  kWindows,  // a window counts once for two words, as in the TextGCN paper
  kPairs,    // it counts once for each pair of positions, as in the authors' code
};

// Which sliding windows each token lies in, and where each word occurs. Windows are never listed:
// one is named by the position where it starts, so a token's windows are an interval, and two
// tokens share as many windows as their intervals overlap.
class WindowIndex {
 public:
  WindowIndex(const Corpus& corpus, int window, Counting counting, const Execution& execution);

  // A document shorter than the window, even an empty one, is a single window.
  std::uint64_t windows() const { return windows_; }
  std::uint64_t windows_with(Index word) const { return windows_with_[word]; }

  // How many times visit_neighbors calls back, summed over the words before each word.
  std::span<const Offset> work_before() const { return work_before_; }

  // Calls visit(other word, shared windows) for each token near an occurrence of the word. The
  // word itself is among them, and the count may be zero.
  template <typename Visit>
  void visit_neighbors(Index word, Visit visit) const {
    constexpr Offset kLookAhead = 4;
    const Offset last = starts_[word + 1] - 1;
    for (Offset at = starts_[word]; at <= last; ++at) {
      // Occurrences are scattered over the corpus, so each would begin with cache misses.
      const Token* upcoming = tokens_.data() + occurrences_[std::min(at + kLookAhead, last)].begin;
      for (int line = 0; line < 8; ++line) {
        __builtin_prefetch(reinterpret_cast<const void*>(std::uintptr_t(upcoming) + line * 64));
      }
      const auto [begin, past, end] = occurrences_[at];
      for (const Token *token = tokens_.data() + begin, *stop = tokens_.data() + end; token != stop;
           ++token) {
        const std::int64_t shared =
            std::int64_t(std::min(past, token->past)) - std::max(begin, token->first);
        visit(token->word, std::uint64_t(std::max<std::int64_t>(shared, 0)));
      }
    }
  }

 private:
  using Position = std::uint32_t;

  // Counted in the windows that start in [first, past).
  struct Token {
    Index word;
    Position first;
    Position past;
  };
  // Counted in the windows that start in [begin, past), which cover the tokens [begin, end).
  struct Occurrence {
    Position begin;
    Position past;
    Position end;
  };

  std::uint64_t windows_ = 0;
  std::vector<std::uint64_t> windows_with_;
  std::vector<Offset> starts_;  // of each word's occurrences
  std::vector<Offset> work_before_;
  Buffer<Token> tokens_;
  Buffer<Occurrence> occurrences_;
};

}  // namespace textgraph
