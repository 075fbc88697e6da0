#pragma once

#include "kernels/csr_view.hpp"

namespace textgraph {

// In place of a word's new id, these drop its tokens.
inline constexpr Index kUnknownWord = -1;
inline constexpr Index kStopWord = -2;

// The frequency of each word in the documents that `mask` selects.
std::vector<Offset> count_words(const CsrView& corpus, std::span<const bool> mask);

struct Remapped {
  Buffer<Index> tokens;
  std::vector<Offset> offsets{0};
  std::vector<Offset> unknown;  // the number of out-of-vocabulary tokens in each document
};

// Replaces each token by its new id, and drops those whose new id is negative.
Remapped remap_ids(const CsrView& corpus, std::span<const Index> new_ids);

// ids[start, start + length) for each start and length, one after another.
Buffer<Index> concatenate_ranges(std::span<const Index> ids, std::span<const Offset> starts,
                                 std::span<const Offset> lengths);

}  // namespace textgraph
