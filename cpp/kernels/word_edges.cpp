#include "kernels/word_edges.hpp"

#include <cmath>
#include <limits>
#include <optional>
#include <stdexcept>

#include "kernels/sparse_accumulator.hpp"

namespace textgraph {
namespace {

// PMI from tables of logarithms, since there are far more edges than words.
class Pmi {
 public:
  Pmi(const WindowIndex& index, Index words)
      : index_(index), log_window_frequency_(words), log_scaled_count_(kTabulatedCounts) {
    for (Index word = 0; word < words; ++word) {
      log_window_frequency_[word] = std::log(double(index.window_frequency(word)));
    }
    for (std::uint64_t count = 1; count < kTabulatedCounts; ++count) {
      log_scaled_count_[count] = log_scaled(count);
    }
  }

  // Positive exactly when the true PMI is, and the same for (a, b) as for (b, a).
  double operator()(Index a, Index b, std::uint64_t cooccurrences) const {
    const double estimate = (cooccurrences < kTabulatedCounts ? log_scaled_count_[cooccurrences]
                                                              : log_scaled(cooccurrences)) -
                            (log_window_frequency_[a] + log_window_frequency_[b]);
    if (std::abs(estimate) > kNearZero) [[likely]]
      return estimate;

    // Rounding could flip the sign here, so integers decide. The product on the left may wrap,
    // but the difference is small and comes out right modulo 2^64.
    const std::uint64_t expected = index_.window_frequency(a) * index_.window_frequency(b);
    const auto excess = std::int64_t(cooccurrences * index_.windows() - expected);
    return std::log1p(double(excess) / double(expected));
  }

 private:
  static constexpr std::uint64_t kTabulatedCounts = 4096;
  static constexpr double kNearZero = 1e-3;

  double log_scaled(std::uint64_t count) const {
    return std::log(double(count) * double(index_.windows()));
  }

  const WindowIndex& index_;
  std::vector<double> log_window_frequency_;
  std::vector<double> log_scaled_count_;
};

class PmiRows {
 public:
  PmiRows(const WindowIndex& index, const Pmi& pmi, Index words, double min_pmi)
      : index_(index), pmi_(pmi), min_pmi_(min_pmi), narrow_(words), entries_(words) {}

  std::span<Entry> operator()(Index word) {
    // No addition exceeds the window. Narrow counts take half as much of the cache.
    if (index_.work(word) <= std::numeric_limits<std::uint32_t>::max() / index_.window()) {
      return row(word, narrow_);
    }
    if (!wide_) wide_.emplace(Index(entries_.size()));
    return row(word, *wide_);
  }

 private:
  std::span<Entry> row(Index word, auto& accumulator) {
    Entry* end = entries_.data();
    accumulator.sum(
        index_.work(word), [&](auto add) { index_.visit_neighbors(word, add); },
        [&](Index other, std::uint64_t cooccurrences) {
          const double weight = pmi_(word, other, cooccurrences);
          // A branchless filter, since this condition is unpredictable.
          *end = {other, Weight(weight)};
          end += (weight > min_pmi_) & (other != word);
        });
    return {entries_.data(), end};
  }

  const WindowIndex& index_;
  const Pmi& pmi_;
  double min_pmi_;
  SparseAccumulator<std::uint32_t> narrow_;
  std::optional<SparseAccumulator<std::uint64_t>> wide_;
  Buffer<Entry> entries_;
};

std::span<Entry> keep_top_k(std::span<Entry> entries, std::size_t count) {
  if (count == 0 || entries.size() <= count) return entries;
  std::ranges::nth_element(entries, entries.begin() + count, [](Entry a, Entry b) {
    return a.weight != b.weight ? a.weight > b.weight : a.column < b.column;
  });
  std::ranges::sort(entries.first(count), {}, &Entry::column);
  return entries.first(count);
}

void check(const WordEdgeOptions& options) {
  if (!(options.min_pmi >= 0)) throw std::invalid_argument("min_pmi must be at least 0");
  if (options.top_k < 0) throw std::invalid_argument("top_k must be at least 0");
}

BufferedRows directed_edges(const CsrView& corpus, const WordEdgeOptions& options,
                            const Execution& execution) {
  const WindowIndex index(corpus, options.window, options.counting, execution);
  const Pmi pmi(index, corpus.columns);
  return BufferedRows(corpus.columns, index.cumulative_work(), execution, [&]() -> RowBuilder {
    return [&, rows = PmiRows(index, pmi, corpus.columns, options.min_pmi)](Index word) mutable {
      return keep_top_k(rows(word), options.top_k);
    };
  });
}

}  // namespace

BufferedRows word_edges(const CsrView& corpus, const WordEdgeOptions& options,
                        const Execution& execution) {
  check(options);
  BufferedRows edges = directed_edges(corpus, options, execution);
  if (options.top_k == 0) return edges;
  return symmetric_union(std::move(edges).to_csr(execution.threads), execution.threads);
}

Offset estimate_word_entries(const CsrView& corpus, const WordEdgeOptions& options,
                             const Execution& execution) {
  // Words are sorted by frequency, so a sampled row is representative of its neighbours.
  const Index step = std::clamp(corpus.columns / 512, 1, 128);
  check(options);
  const WindowIndex index(corpus, options.window, options.counting, execution);
  const Pmi pmi(index, corpus.columns);
  PmiRows rows(index, pmi, corpus.columns, options.min_pmi);
  Offset entries = 0;
  for (Offset word = step / 2; word < corpus.columns; word += step) {
    if (execution.progress) execution.progress(double(word) / corpus.columns);
    entries += step * std::ssize(rows(Index(word)));
  }
  return entries;
}

std::vector<Entry> word_row(const CsrView& corpus, const WordEdgeOptions& options, Index word) {
  check(options);
  if (word < 0 || word >= corpus.columns) throw std::invalid_argument("no such word");
  const WindowIndex index(corpus, options.window, options.counting, {});
  const Pmi pmi(index, corpus.columns);
  PmiRows rows(index, pmi, corpus.columns, options.min_pmi);
  const std::span<Entry> entries = rows(word);
  return {entries.begin(), entries.end()};
}

}  // namespace textgraph
