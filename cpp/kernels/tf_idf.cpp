#include "kernels/tf_idf.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <stdexcept>

namespace textgraph {
namespace {

const auto kSublinear = [] {
  std::array<float, 256> values{};
  for (std::size_t count = 1; count < values.size(); ++count) {
    values[count] = 1 + std::log(float(count));
  }
  return values;
}();

}  // namespace

template <typename WeightAt>
std::span<Entry> TermCounter::sum(std::span<const Index> terms, WeightAt weight_at) {
  slots_.assign(std::bit_ceil(4 * terms.size() + 2), 0);
  if (entries_.size() < terms.size() + 1) entries_.resize(terms.size() + 1);
  std::uint32_t* const slots = slots_.data();
  Entry* const entries = entries_.data();
  const std::uint64_t mask = slots_.size() - 1;
  const int shift = std::countl_zero(mask);
  std::uint32_t next = 1;
  for (std::size_t position = 0; position < terms.size(); ++position) {
    // An empty slot stands for a new entry, which saves a branch that cannot be predicted.
    const Index term = terms[position];
    entries[next] = {term, 0};
    for (std::size_t at = std::uint64_t(term) * 0x9e3779b97f4a7c15 >> shift;;
         at = (at + 1) & mask) {
      const bool is_new = slots[at] == 0;
      const std::uint32_t entry = slots[at] | (next & -std::uint32_t(is_new));
      if (entries[entry].column != term) continue;
      entries[entry].weight += weight_at(position);
      slots[at] = entry;
      next += is_new;
      break;
    }
  }
  return {entries + 1, next - 1};
}

std::span<const Entry> TermCounter::count(std::span<const Index> terms) {
  return sum(terms, [](std::size_t) { return 1.0f; });
}

std::span<const Entry> TermCounter::sublinear(std::span<const Index> terms) {
  const std::span<Entry> entries = sum(terms, [](std::size_t) { return 1.0f; });
  for (auto& [term, tf] : entries) {
    tf = tf < kSublinear.size() ? kSublinear[int(tf)] : 1 + std::log(tf);
  }
  return entries;
}

std::span<const Entry> TermCounter::by_position(std::span<const Index> terms,
                                                std::span<const float> weights) {
  return sum(terms.first(std::min(terms.size(), weights.size())),
             [&](std::size_t position) { return weights[position]; });
}

double weigh_row(std::span<const Entry> frequencies, std::span<const float> idf,
                 double other_squares, Buffer<Entry>& row) {
  row.resize(frequencies.size());
  Entry* const entries = row.data();
  double squares = 0;
  for (std::size_t at = 0; at < row.size(); ++at) {
    const auto [term, tf] = frequencies[at];
    const float weight = tf * idf[term];
    entries[at] = {term, weight};
    squares += weight * weight;
  }
  const float length = float(std::sqrt(squares + other_squares));
  std::size_t kept = 0;
  for (const Entry entry : row) {
    entries[kept] = {entry.column, entry.weight / length};
    kept += entry.weight != 0;
  }
  row.resize(kept);
  return squares;
}

Csr tf_idf(const CsrView& corpus, std::span<const float> idf,
           std::span<const float> position_weights, std::span<const double> other_squares,
           int threads) {
  if (std::ssize(idf) != corpus.columns) {
    throw std::invalid_argument("idf must have a value for each term");
  }
  if (!other_squares.empty() && std::ssize(other_squares) != corpus.rows()) {
    throw std::invalid_argument("other_squares must have a value for each document");
  }
  return build_rows(corpus.columns, corpus.offsets, {threads}, [&]() -> RowBuilder {
    return [&, counter = TermCounter(), row = Buffer<Entry>()](Index document) mutable {
      const std::span<const Index> terms = corpus.row(document);
      weigh_row(position_weights.empty() ? counter.sublinear(terms)
                                         : counter.by_position(terms, position_weights),
                idf, other_squares.empty() ? 0 : other_squares[document], row);
      return std::span<const Entry>(row);
    };
  });
}

}  // namespace textgraph
