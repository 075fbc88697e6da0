#pragma once

#include <cmath>
#include <map>
#include <random>
#include <stdexcept>
#include <string>

#include "kernels/csr_view.hpp"

using namespace textgraph;

#define EXPECT(condition) \
  if (!(condition)) throw std::logic_error("line " + std::to_string(__LINE__) + ": " #condition)

struct RaggedArray {
  std::vector<Index> indices;
  std::vector<Offset> offsets;
  Index columns;

  CsrView view() const { return {indices, offsets, columns}; }
};

// Word frequencies are uneven, as in text, and some documents are empty.
inline RaggedArray random_documents(unsigned seed, int count, Index words) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> uniform;
  RaggedArray documents{{}, {0}, words};
  for (int document = 0; document < count; ++document) {
    for (unsigned length = random() % 30; length > 0; --length) {
      documents.indices.push_back(Index(std::pow(uniform(random), 3) * words));
    }
    documents.offsets.push_back(Offset(documents.indices.size()));
  }
  return documents;
}

using Edges = std::map<std::pair<Index, Index>, double>;

inline Edges edges_of(const Csr& matrix) {
  Edges edges;
  for (Index row = 0; row < matrix.rows(); ++row) {
    for (Offset at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      EXPECT(at == matrix.offsets[row] || matrix.indices[at - 1] < matrix.indices[at]);
      edges[{row, matrix.indices[at]}] = matrix.weights[at];
    }
  }
  return edges;
}

template <typename Error, typename Call>
bool throws(Call call) {
  try {
    call();
  } catch (const Error&) {
    return true;
  }
  return false;
}

void document_graphs_match_listed_pairs();
void max_aggregate_routes_the_gradient_to_the_argmax();
void alias_table_draws_in_proportion();
void negative_sampling_scores_edges_above_non_edges();
void texts_in_any_script_are_split_and_folded();
void words_get_ids_in_the_order_of_first_use();
void texts_are_scored_by_their_words_and_pairs();
void words_are_counted_and_dropped();
void ngrams_are_counted_encoded_and_weighted();
void spmm_equals_the_naive_loop();
void svm_separates_two_documents_and_ignores_zero_cost();
