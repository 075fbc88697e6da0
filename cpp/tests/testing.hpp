#pragma once

#include <cmath>
#include <map>
#include <random>
#include <stdexcept>
#include <string>

#include "kernels/corpus.hpp"

using namespace textgraph;

#define EXPECT(condition) \
  if (!(condition)) throw std::logic_error("line " + std::to_string(__LINE__) + ": " #condition)

struct Documents {
  std::vector<Index> tokens;
  std::vector<Offset> offsets;
  Index words;

  Corpus view() const { return {tokens, offsets, words}; }
};

// Word frequencies are uneven, as in text, and some documents are empty.
inline Documents random_documents(unsigned seed, int count, Index words) {
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> uniform;
  Documents documents{{}, {0}, words};
  for (int document = 0; document < count; ++document) {
    for (unsigned length = random() % 30; length > 0; --length) {
      documents.tokens.push_back(Index(std::pow(uniform(random), 3) * words));
    }
    documents.offsets.push_back(Offset(documents.tokens.size()));
  }
  return documents;
}

using Edges = std::map<std::pair<Index, Index>, double>;

inline Edges edges_of(const Csr& matrix) {
  Edges edges;
  for (Index row = 0; row < matrix.height(); ++row) {
    for (Offset at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      EXPECT(at == matrix.offsets[row] || matrix.columns[at - 1] < matrix.columns[at]);
      edges[{row, matrix.columns[at]}] = matrix.weights[at];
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
void strongest_message_wins_and_takes_the_gradient();
void alias_table_draws_in_proportion();
void sampling_pulls_words_to_their_contexts();
void texts_become_ids_in_the_order_of_first_use();
void words_are_counted_and_dropped();
void every_product_equals_the_plain_loop();
void svm_parts_two_documents_and_ignores_a_third();
