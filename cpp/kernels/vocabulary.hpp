#pragma once

#include "kernels/corpus.hpp"

namespace textgraph {

// In place of a word's new id, these drop its tokens.
inline constexpr Index kUnknownWord = -1;
inline constexpr Index kStopWord = -2;

// Each word's tokens, in the chosen documents.
std::vector<Offset> count_words(const Corpus& corpus, std::span<const bool> chosen);

struct Renumbered {
  Buffer<Index> tokens;
  std::vector<Offset> offsets{0};
  std::vector<Offset> unknown;  // tokens of each document
};

Renumbered renumber(const Corpus& corpus, std::span<const Index> new_ids);

}  // namespace textgraph
