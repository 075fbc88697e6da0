// N-grams of any ids: of words, or of characters' code points.
#pragma once

#include "kernels/csr_view.hpp"
#include "kernels/ragged.hpp"
#include "kernels/text.hpp"

namespace textgraph {

// An n-gram's key is its ids read as digits, modulo 2^64. The base is the number of different ids.
using NgramKey = std::int64_t;

// The base for code points. It is odd, so that long n-grams' keys lose no character to overflow.
inline constexpr Index kCodePoints = 0x110001;

struct NgramRange {
  NgramRange(int min, int max);

  // How many n-grams a row of this many ids has.
  std::size_t count(std::size_t ids) const;

  int min;
  int max;
};

// A hash table from keys to their positions.
class KeyIndex {
 public:
  static constexpr Index kAbsent = -1;

  explicit KeyIndex(std::span<const NgramKey> keys);

  Index size() const { return size_; }

  // Appends each key's position. With `keep_absent`, the others are there too, as kAbsent.
  void find_all(std::span<const NgramKey> keys, bool keep_absent, Buffer<Index>& found) const;

  // The same for a row's n-grams, by where they start and then by length.
  void find_ngrams(std::span<const Index> ids, Index base, NgramRange range, bool keep_absent,
                   Buffer<Index>& found) const;

  // `find_ngrams` for every row.
  Ragged encode(const CsrView& corpus, NgramRange range, bool keep_absent, int threads) const;

 private:
  // Keys that share a slot are chained, so that a search seldom branches, found or not.
  struct Slot {
    NgramKey key = 0;
    Index id = kAbsent;
    std::uint32_t next = 0;
  };
  Index size_;
  std::size_t heads_;  // the slots after these continue chains
  Buffer<Slot> slots_;
};

struct NgramCounts {
  std::vector<NgramKey> keys;  // in no order that has a meaning
  std::vector<Offset> frequencies;
};

// The n-grams that at least two rows have, and how many rows have each.
NgramCounts count_ngrams(const CsrView& corpus, NgramRange range);

// Appends a word's code points between two spaces. The spelling of a number, or of a feature's
// token, says little of its meaning, so nothing is appended for a word with a digit or "=".
void append_padded(Text word, Buffer<Index>& points);

}  // namespace textgraph
