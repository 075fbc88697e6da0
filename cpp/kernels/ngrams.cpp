#include "kernels/ngrams.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <stdexcept>
#include <utility>

#include "kernels/unicode.hpp"

namespace textgraph {
namespace {

constexpr int kLongestNgram = 16;

// Fibonacci hashing. The number of slots is a power of two, and at least 2.
std::size_t home_slot(std::size_t slots, NgramKey key) {
  return (std::uint64_t(key) * 0x9e3779b97f4a7c15) >> std::countl_zero(std::uint64_t(slots - 1));
}

// Calls visit(keys) for some n-grams at a time, so that it can prefetch their slots.
void for_each_batch(std::span<const Index> ids, Index base, NgramRange range, auto visit) {
  constexpr std::size_t kStarts = 64;
  std::array<NgramKey, kStarts * kLongestNgram + 1> keys;
  for (std::size_t first = 0; first < ids.size(); first += kStarts) {
    std::size_t count = 0;
    for (std::size_t start = first; start < std::min(first + kStarts, ids.size()); ++start) {
      std::uint64_t key = 0;
      const int longest = int(std::min<std::size_t>(range.max, ids.size() - start));
      for (int length = 1; length <= longest; ++length) {
        key = key * std::uint64_t(base) + std::uint64_t(ids[start + length - 1]);
        keys[count] = NgramKey(key);
        count += length >= range.min;
      }
    }
    visit(std::span<const NgramKey>(keys.data(), count));
  }
}

}  // namespace

NgramRange::NgramRange(int min, int max) : min(min), max(max) {
  if (min < 1 || max < min || max > kLongestNgram) {
    throw std::invalid_argument("an n-gram range needs 1 <= min <= max <= 16");
  }
}

std::size_t NgramRange::count(std::size_t ids) const {
  std::size_t total = 0;
  for (std::size_t length = min; length <= std::min<std::size_t>(max, ids); ++length) {
    total += ids + 1 - length;
  }
  return total;
}

KeyIndex::KeyIndex(std::span<const NgramKey> keys)
    : size_(Index(keys.size())), heads_(std::bit_ceil(2 * keys.size() + 2)) {
  if (keys.size() > std::numeric_limits<Index>::max() / 4) {
    throw std::invalid_argument("there are too many keys");
  }
  slots_.reserve(heads_ + keys.size() / 3);
  slots_.resize(heads_);
  for (Index id = 0; id < size_; ++id) {
    const std::size_t at = home_slot(heads_, keys[id]);
    const Slot earlier = slots_[at];
    slots_[at] = {keys[id], id, earlier.id == kAbsent ? 0 : std::uint32_t(slots_.size())};
    if (earlier.id != kAbsent) slots_.push_back(earlier);
  }
}

void KeyIndex::find_all(std::span<const NgramKey> keys, bool keep_absent,
                        Buffer<Index>& found) const {
  const Slot* const slots = slots_.data();
  const std::size_t heads = heads_;
  for (const NgramKey key : keys) __builtin_prefetch(&slots[home_slot(heads, key)]);
  std::size_t count = found.size();
  found.resize(count + keys.size());
  Index* const ids = found.data();
  for (const NgramKey key : keys) {
    const Slot* slot = &slots[home_slot(heads, key)];
    // Arithmetic in place of branches, since whether a key is there cannot be predicted.
    while (const std::uint32_t next = slot->next & -std::uint32_t(slot->key != key)) {
      slot = &slots[next];
    }
    const Index id = slot->id | -Index(slot->key != key);
    ids[count] = id;
    count += (id != kAbsent) | keep_absent;
  }
  found.resize(count);
}

void KeyIndex::find_ngrams(std::span<const Index> ids, Index base, NgramRange range,
                           bool keep_absent, Buffer<Index>& found) const {
  for_each_batch(ids, base, range, [&](auto keys) { find_all(keys, keep_absent, found); });
}

Ragged KeyIndex::encode(const CsrView& corpus, NgramRange range, bool keep_absent,
                        int threads) const {
  return build_ragged(corpus.offsets, threads, [&]() -> RowAppender {
    return [&](Index row, Buffer<Index>& found) {
      find_ngrams(corpus.row(row), corpus.columns, range, keep_absent, found);
    };
  });
}

NgramCounts count_ngrams(const CsrView& corpus, NgramRange range) {
  struct Slot {
    NgramKey key = 0;
    Index last_row = -1;
    Index frequency = 0;
  };
  Buffer<Slot> slots(1024);
  // The slot that has this key, or else the empty one where it belongs.
  const auto probe = [&](NgramKey key) -> Slot& {
    std::size_t at = home_slot(slots.size(), key);
    while (slots[at].frequency && slots[at].key != key) at = (at + 1) & (slots.size() - 1);
    return slots[at];
  };
  std::size_t used = 0;
  for (Index row = 0; row < corpus.rows(); ++row) {
    for_each_batch(corpus.row(row), corpus.columns, range, [&](auto keys) {
      for (const NgramKey key : keys) __builtin_prefetch(&slots[home_slot(slots.size(), key)]);
      for (const NgramKey key : keys) {
        Slot& slot = probe(key);
        used += slot.frequency == 0;
        slot = {key, row, slot.frequency + (slot.last_row != row)};
        if (3 * used < 2 * slots.size()) continue;
        for (const Slot& old : std::exchange(slots, Buffer<Slot>(2 * slots.size()))) {
          if (old.frequency) probe(old.key) = old;
        }
      }
    });
  }
  NgramCounts counts;
  for (const Slot& slot : slots) {
    if (slot.frequency < 2) continue;
    counts.keys.push_back(slot.key);
    counts.frequencies.push_back(slot.frequency);
  }
  return counts;
}

void append_padded(Text word, Buffer<Index>& points) {
  const std::size_t start = points.size();
  points.push_back(' ');
  for (std::size_t at = 0; at < word.size(); ++at) {
    if (word[at] == '=' || unicode::has(word[at], unicode::kDecimal)) return points.resize(start);
    points.push_back(Index(word[at]));
  }
  points.push_back(' ');
}

}  // namespace textgraph
