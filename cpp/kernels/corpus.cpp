#include "kernels/corpus.hpp"

#include <limits>
#include <stdexcept>

namespace textgraph {

Corpus::Corpus(std::span<const Index> tokens, std::span<const Offset> offsets, Index words)
    : tokens(tokens), offsets(offsets), words(words) {
  check_ragged(tokens, offsets, words);
  // Positions and window totals then fit 32 bits, and the product of two totals fits 64.
  if (tokens.size() + offsets.size() > std::numeric_limits<std::uint32_t>::max()) {
    throw std::invalid_argument("tokens and documents must number under 2^32 together");
  }
}

}  // namespace textgraph
