#include "kernels/document_edges.hpp"

#include <stdexcept>
#include <utility>

#include "kernels/sparse_accumulator.hpp"

namespace textgraph {

double term_weight(double count, double length, const DocumentEdgeOptions& options) {
  if (options.weighting == Weighting::kTfIdf) return count;
  const double saturation = options.k1 * (1 - options.b + options.b * length / options.mean_length);
  return (options.k1 + 1) * count / (saturation + count) + options.delta;
}

std::vector<std::int64_t> document_frequencies(const CsrView& corpus) {
  std::vector<std::int64_t> frequencies(corpus.columns);
  std::vector<Index> last_seen_in(corpus.columns, -1);
  for (Index document = 0; document < corpus.rows(); ++document) {
    for (const Index word : corpus.row(document)) {
      frequencies[word] += std::exchange(last_seen_in[word], document) != document;
    }
  }
  return frequencies;
}

Csr document_edges(const CsrView& corpus, std::span<const double> idf,
                   const DocumentEdgeOptions& options, const Execution& execution) {
  if (idf.size() != std::size_t(corpus.columns)) {
    throw std::invalid_argument("idf must have a value for each word");
  }
  return build_rows(corpus.columns, corpus.offsets, execution, [&]() -> RowBuilder {
    return [&, accumulator = SparseAccumulator<std::uint32_t>(corpus.columns),
            entries = std::vector<Entry>()](Index document) mutable {
      const std::span<const Index> tokens = corpus.row(document);
      entries.clear();
      accumulator.sum(
          tokens.size(),
          [&](auto add) {
            for (const Index word : tokens) add(word, 1);
          },
          [&](Index word, std::uint64_t count) {
            const double weight =
                idf[word] * term_weight(double(count), double(tokens.size()), options);
            if (weight != 0) entries.push_back({word, Weight(weight)});
          });
      return std::span<const Entry>(entries);
    };
  });
}

}  // namespace textgraph
