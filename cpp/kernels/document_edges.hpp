#pragma once

#include "kernels/corpus.hpp"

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

// Zero for a word that no document has.
std::vector<double> inverse_document_frequencies(const Corpus& corpus, Weighting weighting);

// The documents x words matrix, with no entry of weight zero. The idf and the mean length may come
// from another corpus, which is how new documents get the weights that old ones would have.
Csr document_edges(const Corpus& corpus, std::span<const double> idf,
                   const DocumentEdgeOptions& options, const Execution& execution);

}  // namespace textgraph
