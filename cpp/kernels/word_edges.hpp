#pragma once

#include "kernels/window_index.hpp"

namespace textgraph {

struct WordEdgeOptions {
  int window = 20;
  Counting counting = Counting::kWindows;
  double min_pmi = 0;  // an edge's PMI must exceed this
  Index top_k = 0;     // an edge stays if it is among either word's top k; 0 keeps all
};

// The symmetric words x words matrix of PMI(i, j) = ln(#W(i, j) #W / (#W(i) #W(j))) where that is
// positive, with an empty diagonal.
BufferedRows word_edges(const CsrView& corpus, const WordEdgeOptions& options,
                        const Execution& execution);

// The counts behind PMI. Those of a corpus's shards add up to its own.
struct Cooccurrences {
  std::int64_t windows = 0;
  std::vector<std::int64_t> window_frequencies;
  // #W(i, j) for j > i, as a CSR matrix.
  std::vector<Offset> offsets{0};
  std::vector<Index> columns;
  std::vector<std::int64_t> counts;
};

Cooccurrences count_cooccurrences(const CsrView& corpus, int window, Counting counting,
                                  const Execution& execution);

// The matrix that word_edges gives, from summed Cooccurrences. `pairs` is the pattern of `counts`.
BufferedRows word_edges_from_counts(const CsrView& pairs, std::span<const std::int64_t> counts,
                                    std::span<const std::int64_t> window_frequencies,
                                    std::int64_t windows, double min_pmi, Index top_k,
                                    const Execution& execution);

// About how many entries that matrix has before top-k pruning, from a sample of its rows.
Offset estimate_word_entries(const CsrView& corpus, const WordEdgeOptions& options,
                             const Execution& execution);

// One word's row of that matrix, without top-k pruning, in time proportional to the tokens.
std::vector<Entry> word_row(const CsrView& corpus, const WordEdgeOptions& options, Index word);

}  // namespace textgraph
