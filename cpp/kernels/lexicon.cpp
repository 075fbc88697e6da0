#include "kernels/lexicon.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <limits>
#include <stdexcept>
#include <utility>

namespace textgraph {
namespace {

using WordKey = std::array<std::uint64_t, 2>;
using KeyBytes = std::array<std::uint8_t, kTokenPadding>;

// For each length, the mask of a short word's bytes, and that length in the last byte.
struct KeyPattern {
  WordKey mask;
  WordKey length;
};
constexpr auto kKeyPatterns = [] {
  std::array<KeyPattern, kTokenPadding> patterns{};
  for (std::size_t size = 0; size < kTokenPadding; ++size) {
    KeyBytes mask{}, length{};
    std::fill_n(mask.begin(), size, 0xff);
    length.back() = std::uint8_t(size);
    patterns[size] = {std::bit_cast<WordKey>(mask), std::bit_cast<WordKey>(length)};
  }
  return patterns;
}();

// One load and a mask: a copy of varying length would be a mispredicted branch.
inline WordKey key_of(std::string_view padded) {
  WordKey key;
  std::memcpy(&key, padded.data(), sizeof key);
  if (padded.size() >= kTokenPadding) {
    // Its last byte is no short word's length.
    return {key[0], std::hash<std::string_view>()(padded) | ~kKeyPatterns.back().mask[1]};
  }
  const auto& [mask, length] = kKeyPatterns[padded.size()];
  return {key[0] & mask[0], (key[1] & mask[1]) | length[1]};
}

}  // namespace

inline std::size_t Lexicon::home_slot(const Key& key) const {
  const std::uint64_t mixed = key[0] * 0xbf58476d1ce4e5b9 + (key[1] ^ key[1] >> 32);
  return (mixed ^ mixed >> 29) * 0x9e3779b97f4a7c15 >>
         std::countl_zero(std::uint64_t(slots_.size() - 1));
}

// The slot that has this word, or else the empty one where it belongs.
inline std::size_t Lexicon::slot_of(std::string_view spelling, const Key& key) const {
  for (std::size_t at = home_slot(key);; at = (at + 1) & (slots_.size() - 1)) {
    const Slot& slot = slots_[at];
    const bool has_key = ((slot.key[0] ^ key[0]) | (slot.key[1] ^ key[1])) == 0;
    if (!has_key & (slot.id != kAbsent)) continue;
    if (spelling.size() < kTokenPadding || slot.id == kAbsent || word(slot.id) == spelling) {
      return at;
    }
  }
}

inline Index Lexicon::add(std::string_view spelling, const Key& key) {
  Slot& slot = slots_[slot_of(spelling, key)];
  if (slot.id != kAbsent) return slot.id;
  const Index id = size();
  if (id == std::numeric_limits<Index>::max()) throw std::length_error("too many words");
  starts_.push_back(bytes_.append(spelling).size());
  slot = {key, id};
  if (2 * starts_.size() > slots_.size()) {
    for (const Slot& old : std::exchange(slots_, Buffer<Slot>(2 * slots_.size()))) {
      if (old.id != kAbsent) slots_[slot_of(word(old.id), old.key)] = old;
    }
  }
  return id;
}

Index Lexicon::add(std::string_view spelling) {
  if (spelling.size() >= kTokenPadding) return add(spelling, key_of(spelling));
  char padded[kTokenPadding]{};
  std::ranges::copy(spelling, padded);
  return add(spelling, key_of({padded, spelling.size()}));
}

Index Lexicon::add(const Tokenizer& split, std::size_t token) {
  return add(split.token(token), key_of(split.token(token)));
}

// The slots of several tokens are on their way to the cache before the first is read.
template <typename Number>
void Lexicon::number_all(const Tokenizer& split, Buffer<Index>& ids, Number number) const {
  std::array<Key, 64> keys;
  ids.resize(ids.size() + split.size());
  Index* const found = ids.data() + ids.size() - split.size();
  for (std::size_t first = 0; first < split.size(); first += keys.size()) {
    const std::size_t end = std::min(first + keys.size(), split.size());
    for (std::size_t at = first; at < end; ++at) {
      keys[at - first] = key_of(split.token(at));
      __builtin_prefetch(&slots_[home_slot(keys[at - first])]);
    }
    for (std::size_t at = first; at < end; ++at) {
      found[at] = number(split.token(at), keys[at - first]);
    }
  }
}

void Lexicon::add_all(const Tokenizer& split, Buffer<Index>& ids) {
  number_all(split, ids, [&](std::string_view token, const Key& key) { return add(token, key); });
}

void Lexicon::find_all(const Tokenizer& split, Buffer<Index>& ids) const {
  number_all(split, ids, [&](std::string_view token, const Key& key) {
    return slots_[slot_of(token, key)].id;
  });
}

void Lexicon::clear() {
  bytes_.clear();
  starts_.assign(1, 0);
  slots_.assign(32, {});
}

}  // namespace textgraph
