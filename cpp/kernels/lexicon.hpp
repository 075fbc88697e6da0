#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/tokenizer.hpp"

namespace textgraph {

// A hash table from words to ids, which follow the order in which the words were added.
class Lexicon {
 public:
  static constexpr Index kAbsent = -1;

  Lexicon() { clear(); }

  Index size() const { return Index(starts_.size() - 1); }
  std::string_view word(Index id) const {
    return std::string_view(bytes_).substr(starts_[id], starts_[id + 1] - starts_[id]);
  }

  // Each returns the word's id, and adds the word if it is new.
  Index add(std::string_view word);
  Index add(const Tokenizer& split, std::size_t token);

  // Each appends the id of every token. The first adds the new words, and the second has kAbsent.
  void add_all(const Tokenizer& split, Buffer<Index>& ids);
  void find_all(const Tokenizer& split, Buffer<Index>& ids) const;

  void clear();

 private:
  // A short word's bytes and length, so that it is found without a string comparison. A longer
  // one has its first bytes and a hash.
  using Key = std::array<std::uint64_t, 2>;
  struct Slot {
    Key key{};
    Index id = kAbsent;
  };

  std::size_t home_slot(const Key& key) const;
  std::size_t slot_of(std::string_view word, const Key& key) const;
  Index add(std::string_view word, const Key& key);
  template <typename Number>
  void number_all(const Tokenizer& split, Buffer<Index>& ids, Number number) const;

  std::string bytes_;
  std::vector<std::size_t> starts_;
  // Open addressing: std::unordered_map would miss the cache twice more for each token.
  Buffer<Slot> slots_;
};

}  // namespace textgraph
