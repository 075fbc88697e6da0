// N-grams of any ids: of words, or of characters' code points.
#pragma once

#include "kernels/csr_view.hpp"

namespace textgraph {

// An n-gram's key is its ids read as digits in base `corpus.columns`, modulo 2^64.
using NgramKey = std::int64_t;

struct NgramRange {
  int min;
  int max;
};

// An open-addressing hash table from n-gram keys to ids.
class NgramIndex {
 public:
  static constexpr Index kAbsent = -1;

  // Each key's id is its position.
  explicit NgramIndex(std::span<const NgramKey> keys);

  struct Encoded {
    Buffer<Index> ids;
    std::vector<Offset> offsets{0};
  };
  // The ids of each row's known n-grams, by where they start and then by length. With
  // `keep_unknown`, the others are there too, as kAbsent.
  Encoded encode(const CsrView& corpus, NgramRange range, bool keep_unknown, int threads) const;

 private:
  struct Slot {
    NgramKey key = 0;
    Index id = kAbsent;
  };
  Buffer<Slot> slots_;
};

struct NgramCounts {
  std::vector<NgramKey> keys;  // in no order that has a meaning
  std::vector<Offset> frequencies;
};

// The n-grams that at least two rows have, and how many rows have each.
NgramCounts count_ngrams(const CsrView& corpus, NgramRange range);

}  // namespace textgraph
