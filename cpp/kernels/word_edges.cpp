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
  Pmi(std::span<const std::int64_t> window_frequencies, std::int64_t windows)
      : window_frequencies_(window_frequencies),
        windows_(windows),
        log_scaled_count_(kTabulatedCounts) {
    for (const std::int64_t frequency : window_frequencies) {
      log_window_frequency_.push_back(std::log(double(frequency)));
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

    // Rounding could flip the sign here, so integers decide. The products may wrap,
    // but their difference is small and comes out right modulo 2^64.
    const std::uint64_t of_a = window_frequencies_[a], of_b = window_frequencies_[b];
    const auto excess = std::int64_t(cooccurrences * windows_ - of_a * of_b);
    return std::log1p(double(excess) / (double(of_a) * double(of_b)));
  }

 private:
  static constexpr std::uint64_t kTabulatedCounts = 4096;
  static constexpr double kNearZero = 1e-3;

  double log_scaled(std::uint64_t count) const {
    return std::log(double(count) * double(windows_));
  }

  std::span<const std::int64_t> window_frequencies_;
  std::uint64_t windows_;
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
  const Pmi pmi(index.window_frequencies(), index.windows());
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

Cooccurrences count_cooccurrences(const CsrView& corpus, int window, Counting counting,
                                  const Execution& execution) {
  const WindowIndex index(corpus, window, counting, execution);
  Cooccurrences found;
  found.windows = index.windows();
  found.window_frequencies = index.window_frequencies();
  SparseAccumulator<std::uint64_t> accumulator(corpus.columns);
  for (Index word = 0; word < corpus.columns; ++word) {
    if (index.work(word) > 0) {
      accumulator.sum(
          index.work(word), [&](auto add) { index.visit_neighbors(word, add); },
          [&](Index other, std::uint64_t count) {
            if (other <= word) return;
            found.columns.push_back(other);
            found.counts.push_back(std::int64_t(count));
          });
    }
    found.offsets.push_back(std::ssize(found.columns));
  }
  return found;
}

BufferedRows word_edges_from_counts(const CsrView& pairs, std::span<const std::int64_t> counts,
                                    std::span<const std::int64_t> window_frequencies,
                                    std::int64_t windows, double min_pmi, Index top_k,
                                    const Execution& execution) {
  check({.min_pmi = min_pmi, .top_k = top_k});
  if (pairs.rows() != pairs.columns || std::ssize(window_frequencies) != pairs.columns ||
      counts.size() != pairs.indices.size()) {
    throw std::invalid_argument("there must be a row for each word, and a count for each pair");
  }
  const Pmi pmi(window_frequencies, windows);
  const auto each_row = [&](auto fill) {
    return BufferedRows(pairs.columns, pairs.offsets, execution, [&]() -> RowBuilder {
      return
          [&, entries = std::vector<Entry>()](Index word) mutable { return fill(word, entries); };
    });
  };
  BufferedRows edges =
      symmetric_union(each_row([&](Index word, std::vector<Entry>& entries) {
                        entries.clear();
                        for (Offset at = pairs.offsets[word]; at < pairs.offsets[word + 1]; ++at) {
                          const double weight = pmi(word, pairs.indices[at], counts[at]);
                          if (weight > min_pmi)
                            entries.push_back({pairs.indices[at], Weight(weight)});
                        }
                        return std::span<Entry>(entries);
                      }).to_csr(execution.threads),
                      execution.threads);
  if (top_k == 0) return edges;
  const auto strongest = [&](Index word, std::vector<Entry>& entries) {
    entries.assign(edges.row(word).begin(), edges.row(word).end());
    return keep_top_k(entries, top_k);
  };
  return symmetric_union(each_row(strongest).to_csr(execution.threads), execution.threads);
}

Offset estimate_word_entries(const CsrView& corpus, const WordEdgeOptions& options,
                             const Execution& execution) {
  // Words are sorted by frequency, so a sampled row is representative of its neighbours.
  const Index step = std::clamp(corpus.columns / 512, 1, 128);
  check(options);
  const WindowIndex index(corpus, options.window, options.counting, execution);
  const Pmi pmi(index.window_frequencies(), index.windows());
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
  const Pmi pmi(index.window_frequencies(), index.windows());
  PmiRows rows(index, pmi, corpus.columns, options.min_pmi);
  const std::span<Entry> entries = rows(word);
  return {entries.begin(), entries.end()};
}

}  // namespace textgraph
