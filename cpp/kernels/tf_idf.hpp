#pragma once

#include "kernels/csr_view.hpp"

namespace textgraph {

// Finds one document's term frequencies, in a hash table that is only as large as it needs.
// They are in order of first occurrence, and last until the next call.
class TermCounter {
 public:
  // How often each term occurs.
  std::span<const Entry> count(std::span<const Index> terms);
  // 1 + ln(count).
  std::span<const Entry> sublinear(std::span<const Index> terms);
  // The sum of the weights at the term's positions. Later positions are ignored.
  std::span<const Entry> by_position(std::span<const Index> terms, std::span<const float> weights);

 private:
  template <typename WeightAt>
  std::span<Entry> sum(std::span<const Index> terms, WeightAt weight_at);

  Buffer<std::uint32_t> slots_;  // positions in `entries_`, from 1
  Buffer<Entry> entries_;
};

// Writes tf × idf, at unit length and without zeros. The length counts `other_squares` too, which
// stand for terms that have no column. Returns the sum of its own squares, before scaling.
double weigh_row(std::span<const Entry> frequencies, std::span<const float> idf,
                 double other_squares, Buffer<Entry>& row);

// The documents x terms matrix of `weigh_row`. Its frequencies are sublinear, or by position if
// there are `position_weights`. `other_squares` is empty, or has a value for each document.
Csr tf_idf(const CsrView& corpus, std::span<const float> idf,
           std::span<const float> position_weights, std::span<const double> other_squares,
           int threads);

}  // namespace textgraph
