#include "kernels/tf_idf.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>

namespace textgraph {
namespace {

// Sums weights by term, in a hash table that is only as large as the document needs.
class TermCounter {
 public:
  std::span<Entry> count(std::span<const Index> terms, std::span<const float> position_weights) {
    const bool is_weighted = !position_weights.empty();
    if (is_weighted) terms = terms.first(std::min(terms.size(), position_weights.size()));
    slots_.assign(std::bit_ceil(4 * terms.size() + 2), kEmpty);
    const std::uint64_t mask = slots_.size() - 1;
    entries_.clear();
    for (std::size_t position = 0; position < terms.size(); ++position) {
      const Index term = terms[position];
      std::size_t at = (std::uint64_t(term) * 0x9e3779b97f4a7c15) >> std::countl_zero(mask);
      while (slots_[at] != kEmpty && entries_[slots_[at]].column != term) at = (at + 1) & mask;
      if (slots_[at] == kEmpty) {
        slots_[at] = Index(entries_.size());
        entries_.push_back({term, 0});
      }
      entries_[slots_[at]].weight += is_weighted ? position_weights[position] : 1;
    }
    return entries_;
  }

 private:
  static constexpr Index kEmpty = -1;
  std::vector<Index> slots_;  // positions in `entries_`
  std::vector<Entry> entries_;
};

}  // namespace

Csr tf_idf(const CsrView& corpus, std::span<const float> idf,
           std::span<const float> position_weights, int threads) {
  if (std::ssize(idf) != corpus.columns) {
    throw std::invalid_argument("idf must have a value for each term");
  }
  return build_rows(corpus.columns, corpus.offsets, {threads}, [&]() -> RowBuilder {
    return [&, counter = TermCounter()](Index document) mutable {
      const std::span<Entry> entries = counter.count(corpus.row(document), position_weights);
      std::size_t kept = 0;
      double squares = 0;
      for (auto [term, tf] : entries) {
        if (position_weights.empty() && tf > 1) tf = 1 + std::log(tf);
        const float weight = tf * idf[term];
        entries[kept] = {term, weight};
        kept += weight != 0;
        squares += weight * weight;
      }
      const float length = float(std::sqrt(squares));
      for (Entry& entry : entries.first(kept)) entry.weight /= length;
      return std::span<const Entry>(entries.first(kept));
    };
  });
}

}  // namespace textgraph
