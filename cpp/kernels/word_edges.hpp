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

// About how many entries that matrix has before top-k pruning, from a sample of its rows.
Offset estimate_word_entries(const CsrView& corpus, const WordEdgeOptions& options,
                             const Execution& execution);

// One word's row of that matrix, without top-k pruning, in time proportional to the tokens.
std::vector<Entry> word_row(const CsrView& corpus, const WordEdgeOptions& options, Index word);

}  // namespace textgraph
