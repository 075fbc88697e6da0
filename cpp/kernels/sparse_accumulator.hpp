#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "kernels/csr.hpp"

namespace textgraph {

// A sparse accumulator (SPA): sums counts by word for one row at a time, and yields them in word
// order. The cost of a row follows its number of additions, not the vocabulary size.
template <typename Count>
class SparseAccumulator {
 public:
  explicit SparseAccumulator(Index words) : counts_(words), touched_(std::size_t(words) / 64 + 1) {}

  // Calls produce(add), which calls add(word, count) about `additions` times. Then calls
  // consume(word, total) for each word with a total above zero, in order.
  template <typename Produce, typename Consume>
  void sum(std::uint64_t additions, Produce produce, Consume consume) {
    Count* const counts = counts_.data();
    std::uint64_t* const touched = touched_.data();
    const auto drain_block = [&](std::size_t block) {
      for (std::uint64_t bits = std::exchange(touched[block], 0); bits; bits &= bits - 1) {
        const Index word = Index(block * 64 + std::countr_zero(bits));
        if (const Count total = std::exchange(counts[word], 0)) consume(word, total);
      }
    };

    if (additions >= counts_.size()) {
      // Finding the touched words afterwards is cheaper than marking them at every addition.
      produce([=](Index word, Count count) { counts[word] += count; });
      mark_nonzero();
      for (std::size_t block = 0; block < touched_.size(); ++block) drain_block(block);
    } else if (additions * 4 >= touched_.size()) {
      produce([=](Index word, Count count) {
        counts[word] += count;
        touched[word >> 6] |= std::uint64_t{1} << (word & 63);
      });
      for (std::size_t block = 0; block < touched_.size(); ++block) drain_block(block);
    } else {
      blocks_.clear();
      produce([&](Index word, Count count) {
        counts[word] += count;
        if (!touched[word >> 6]) blocks_.push_back(word >> 6);
        touched[word >> 6] |= std::uint64_t{1} << (word & 63);
      });
      std::sort(blocks_.begin(), blocks_.end());
      for (const Index block : blocks_) drain_block(block);
    }
  }

 private:
  void mark_nonzero() {
    for (std::size_t first = 0; first < counts_.size(); first += 64) {
      const std::size_t size = std::min<std::size_t>(64, counts_.size() - first);
      std::uint64_t bits = 0;
      for (std::size_t bit = 0; bit < size; ++bit) {
        bits |= std::uint64_t(counts_[first + bit] != 0) << bit;
      }
      touched_[first / 64] = bits;
    }
  }

  std::vector<Count> counts_;
  std::vector<std::uint64_t> touched_;  // a bit for each word, in blocks of 64
  std::vector<Index> blocks_;
};

}  // namespace textgraph
