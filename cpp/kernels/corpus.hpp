#pragma once

#include "kernels/csr.hpp"

namespace textgraph {

// A checked view of tokenised documents: document d is tokens[offsets[d], offsets[d + 1]).
struct Corpus {
  Corpus(std::span<const Index> tokens, std::span<const Offset> offsets, Index words);

  Index documents() const { return Index(offsets.size() - 1); }
  std::span<const Index> document(Index number) const {
    return tokens.subspan(offsets[number], offsets[number + 1] - offsets[number]);
  }

  const std::span<const Index> tokens;
  const std::span<const Offset> offsets;
  const Index words;
};

}  // namespace textgraph
