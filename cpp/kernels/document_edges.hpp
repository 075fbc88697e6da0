#pragma once

#include "kernels/csr_view.hpp"

namespace textgraph {

enum class Weighting {
  kTfIdf,     // tf ln(N / df), with no smoothing or length normalisation (Yao et al. 2019)
  kBm25Plus,  // ln((N + 1) / df) ((k1 + 1) tf / (k1 (1 - b + b |d| / avgdl) + tf) + delta)
};

struct DocumentEdgeOptions {
  Weighting weighting = Weighting::kTfIdf;
  double k1 = 1.5;
  double b = 0.75;
  double delta = 1;
  double mean_length = 1;
};

// What multiplies the idf of a word that occurs `count` times in a document of this length.
double term_weight(double count, double length, const DocumentEdgeOptions& options);

// The number of documents in which each word occurs.
std::vector<std::int64_t> document_frequencies(const CsrView& corpus);

// The documents x words matrix, with no entry of weight zero. The idf and the mean length may come
// from another corpus, so that new documents are weighted as the training documents were.
Csr document_edges(const CsrView& corpus, std::span<const double> idf,
                   const DocumentEdgeOptions& options, const Execution& execution);

}  // namespace textgraph
