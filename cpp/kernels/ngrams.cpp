#include "kernels/ngrams.hpp"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

namespace textgraph {
namespace {

// Keys are listed this many starts at a time, and their slots prefetched, before any is looked up.
constexpr std::size_t kBatchSize = 64;

void check(NgramRange range) {
  if (range.min < 1 || range.max < range.min) {
    throw std::invalid_argument("an n-gram range needs 1 <= min <= max");
  }
}

// Fibonacci hashing. The number of slots is a power of two, and at least 2.
std::size_t home_slot(const auto& slots, NgramKey key) {
  return (std::uint64_t(key) * 0x9e3779b97f4a7c15) >>
         std::countl_zero(std::uint64_t(slots.size() - 1));
}

// The slot that has this key, or else the empty one where it belongs.
auto& probe(auto& slots, NgramKey key) {
  std::size_t at = home_slot(slots, key);
  while (slots[at].id != NgramIndex::kAbsent && slots[at].key != key) {
    at = (at + 1) & (slots.size() - 1);
  }
  return slots[at];
}

void for_each_key(const CsrView& corpus, Index row, NgramRange range, const auto& slots,
                  std::vector<NgramKey>& batch, auto visit) {
  const std::span<const Index> ids = corpus.row(row);
  for (std::size_t first = 0; first < ids.size(); first += kBatchSize) {
    batch.clear();
    for (std::size_t start = first; start < std::min(first + kBatchSize, ids.size()); ++start) {
      std::uint64_t key = 0;
      const int longest = int(std::min<std::size_t>(range.max, ids.size() - start));
      for (int length = 1; length <= longest; ++length) {
        key = key * std::uint64_t(corpus.columns) + std::uint64_t(ids[start + length - 1]);
        if (length < range.min) continue;
        batch.push_back(NgramKey(key));
        __builtin_prefetch(&slots[home_slot(slots, NgramKey(key))]);
      }
    }
    for (const NgramKey key : batch) visit(key);
  }
}

}  // namespace

NgramIndex::NgramIndex(std::span<const NgramKey> keys)
    : slots_(std::bit_ceil(2 * keys.size() + 2)) {
  for (Index id = 0; id < std::ssize(keys); ++id) probe(slots_, keys[id]) = {keys[id], id};
}

NgramIndex::Encoded NgramIndex::encode(const CsrView& corpus, NgramRange range, bool keep_unknown,
                                       int threads) const {
  check(range);
  const std::vector<RowRange> ranges = split_by_work(corpus.offsets, 64);
  std::vector<std::vector<Index>> parts(ranges.size());
  Encoded result;
  result.offsets.resize(corpus.rows() + 1);
  run_tasks(ranges.size(), {threads}, [&](int, std::size_t part) {
    std::vector<NgramKey> batch;
    std::vector<Index> ids;
    for (std::size_t row = ranges[part].begin; row < ranges[part].end; ++row) {
      const std::size_t before = ids.size();
      for_each_key(corpus, Index(row), range, slots_, batch, [&](NgramKey key) {
        const Index id = probe(slots_, key).id;
        if (id != kAbsent || keep_unknown) ids.push_back(id);
      });
      result.offsets[row + 1] = Offset(ids.size() - before);
    }
    parts[part] = std::move(ids);
  });
  for (Index row = 0; row < corpus.rows(); ++row) result.offsets[row + 1] += result.offsets[row];
  result.ids.resize(result.offsets.back());
  for (std::size_t part = 0; part < parts.size(); ++part) {
    std::ranges::copy(std::exchange(parts[part], {}),
                      result.ids.begin() + result.offsets[ranges[part].begin]);
  }
  return result;
}

NgramCounts count_ngrams(const CsrView& corpus, NgramRange range) {
  check(range);
  struct Slot {
    NgramKey key = 0;
    Index id = NgramIndex::kAbsent;  // of the last row that had the key
    Index frequency = 0;
  };
  Buffer<Slot> slots(1024);
  std::size_t used = 0;
  std::vector<NgramKey> batch;
  for (Index row = 0; row < corpus.rows(); ++row) {
    for_each_key(corpus, row, range, slots, batch, [&](NgramKey key) {
      Slot& slot = probe(slots, key);
      used += slot.frequency == 0;
      slot = {key, row, slot.frequency + (slot.id != row)};
      if (3 * used < 2 * slots.size()) return;
      for (const Slot& old : std::exchange(slots, Buffer<Slot>(2 * slots.size()))) {
        if (old.frequency) probe(slots, old.key) = old;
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

}  // namespace textgraph
