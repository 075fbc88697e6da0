// Small enough to run under the sanitizers, which are the reason that these exist beside the
// Python tests.
#include <cmath>
#include <cstdio>
#include <map>
#include <random>
#include <stdexcept>

#include "kernels/adjacency.hpp"
#include "kernels/document_edges.hpp"
#include "kernels/sparse_accumulator.hpp"
#include "kernels/word_edges.hpp"
#include "tests/testing.hpp"

namespace {

Edges pmi_by_listing_windows(const CsrView& corpus, std::size_t size, Counting counting) {
  double windows = 0;
  std::map<Index, double> window_frequency;
  Edges cooccurrences;
  for (Index document = 0; document < corpus.rows(); ++document) {
    const std::span<const Index> tokens = corpus.row(document);
    for (std::size_t start = 0; start == 0 || start + size <= tokens.size(); ++start, ++windows) {
      std::map<Index, int> copies;
      for (Index word : tokens.subspan(start, std::min(size, tokens.size()))) ++copies[word];
      for (const auto& [a, copies_of_a] : copies) {
        ++window_frequency[a];
        for (const auto& [b, copies_of_b] : copies) {
          if (a == b) continue;
          cooccurrences[{a, b}] += counting == Counting::kPairs ? copies_of_a * copies_of_b : 1;
        }
      }
    }
  }
  Edges edges;
  for (const auto& [pair, count] : cooccurrences) {
    const double ratio =
        count * windows / (window_frequency[pair.first] * window_frequency[pair.second]);
    if (ratio > 1) edges[pair] = std::log(ratio);
  }
  return edges;
}

void word_edges_match_listed_windows() {
  for (const Counting counting : {Counting::kWindows, Counting::kPairs}) {
    for (const int window : {1, 2, 5, 40}) {
      for (const Index words : {3, 64, 5000}) {
        const RaggedArray documents = random_documents(window, 40, words);
        const Edges expected = pmi_by_listing_windows(documents.view(), window, counting);
        const Edges found =
            edges_of(word_edges(documents.view(), {window, counting}, {3}).to_csr(3));
        EXPECT(found.size() == expected.size());
        for (const auto& [pair, pmi] : expected) EXPECT(std::abs(found.at(pair) - pmi) < 1e-6);
      }
    }
  }
}

Csr whole_graph(const CsrView& corpus, Index top_k, int threads) {
  const std::vector<double> idf(corpus.columns, 0.5);
  return assemble_adjacency(document_edges(corpus, idf, {Weighting::kBm25Plus}, {threads}),
                            word_edges(corpus, {.top_k = top_k}, {threads}), threads);
}

void counts_give_the_same_word_edges() {
  const RaggedArray documents = random_documents(2, 300, 400);
  for (const Counting counting : {Counting::kWindows, Counting::kPairs}) {
    const Cooccurrences found = count_cooccurrences(documents.view(), 20, counting, {});
    const CsrView pairs(found.columns, found.offsets, documents.view().columns);
    for (const Index top_k : {0, 3}) {
      BufferedRows edges = word_edges_from_counts(pairs, found.counts, found.window_frequencies,
                                                  found.windows, 0.1, top_k, {3});
      EXPECT(edges_of(std::move(edges).to_csr(3)) ==
             edges_of(word_edges(documents.view(), {20, counting, 0.1, top_k}, {1}).to_csr(1)));
    }
  }
}

void graph_is_symmetric_and_the_same_at_any_thread_count() {
  const RaggedArray documents = random_documents(1, 300, 400);
  for (const Index top_k : {0, 3}) {
    Csr graph = whole_graph(documents.view(), top_k, 7);
    const Edges edges = edges_of(graph);
    EXPECT(edges == edges_of(whole_graph(documents.view(), top_k, 1)));
    EXPECT(edges == edges_of(transpose(graph)));
    for (Index node = 0; node < graph.rows(); ++node) EXPECT(edges.at({node, node}) == 1);

    graph.weights = normalize(graph.offsets, graph.indices, graph.weights, 7).weights;
    EXPECT(edges_of(graph) == edges_of(transpose(graph)));
  }
}

void one_row_equals_that_row_of_the_matrix() {
  const RaggedArray documents = random_documents(2, 50, 30);
  const Csr matrix = word_edges(documents.view(), {}, {2}).to_csr(2);
  const std::vector<Entry> row = word_row(documents.view(), {}, 7);
  EXPECT(!row.empty() && Offset(row.size()) == matrix.row_size(7));
  for (const Entry entry : row) EXPECT(edges_of(matrix).at({7, entry.column}) == entry.weight);
}

void corpus_with_nothing_in_it_gives_an_empty_graph() {
  EXPECT(whole_graph(RaggedArray{{}, {0}, 0}.view(), 2, 2).indices.empty());
  EXPECT(whole_graph(RaggedArray{{}, {0, 0, 0}, 0}.view(), 0, 2).indices.size() == 2);
}

void accumulator_is_exact_past_32_bits_and_clean_after_each_row() {
  SparseAccumulator<std::uint64_t> accumulator(6400);
  for (const std::uint64_t additions : {3, 100, 6400}) {
    std::vector<std::pair<Index, std::uint64_t>> totals;
    accumulator.sum(
        additions,
        [](auto add) {
          add(6399, 1ULL << 32);
          add(70, 0);
          add(5, 2);
          add(6399, 1);
        },
        [&](Index word, std::uint64_t total) { totals.emplace_back(word, total); });
    EXPECT((totals == decltype(totals){{5, 2}, {6399, (1ULL << 32) + 1}}));
  }
}

void bad_offsets_and_ids_are_refused() {
  for (const RaggedArray& bad : std::vector<RaggedArray>{{{0}, {}, 1},
                                                         {{0}, {1, 1}, 1},
                                                         {{0}, {0, 2}, 1},
                                                         {{0, 0}, {0, 3, 2}, 1},
                                                         {{1}, {0, 1}, 1},
                                                         {{-1}, {0, 1}, 1},
                                                         {{}, {0}, -1}}) {
    EXPECT(throws<std::invalid_argument>([&] { bad.view(); }));
  }
}

void failure_on_any_thread_reaches_the_caller() {
  EXPECT(throws<std::range_error>([] {
    run_tasks(100, {4}, [](int, std::size_t index) {
      if (index >= 50) throw std::range_error("failed");
    });
  }));
}

void progress_can_cancel() {
  const RaggedArray documents = random_documents(3, 200, 300);
  const Execution cancelling{1, [](double fraction) {
                               if (fraction > 0.5) throw std::range_error("cancelled");
                             }};
  EXPECT(throws<std::range_error>([&] { word_edges(documents.view(), {}, cancelling); }));
}

}  // namespace

int main() {
  int passed = 0;
  int failed = 0;
  for (const auto test : {
           word_edges_match_listed_windows,
           counts_give_the_same_word_edges,
           graph_is_symmetric_and_the_same_at_any_thread_count,
           one_row_equals_that_row_of_the_matrix,
           corpus_with_nothing_in_it_gives_an_empty_graph,
           accumulator_is_exact_past_32_bits_and_clean_after_each_row,
           bad_offsets_and_ids_are_refused,
           failure_on_any_thread_reaches_the_caller,
           progress_can_cancel,
           document_graphs_match_listed_pairs,
           max_aggregate_routes_the_gradient_to_the_argmax,
           alias_table_draws_in_proportion,
           negative_sampling_scores_edges_above_non_edges,
           texts_in_any_script_are_split_and_folded,
           words_get_ids_in_the_order_of_first_use,
           texts_are_scored_by_their_words_and_pairs,
           words_are_counted_and_dropped,
           ngrams_are_counted_encoded_and_weighted,
           spmm_equals_the_naive_loop,
           svm_separates_two_documents_and_ignores_zero_cost,
       }) {
    try {
      test();
      ++passed;
    } catch (const std::exception& error) {
      std::printf("test %d failed: %s\n", passed + failed + 1, error.what());
      ++failed;
    }
  }
  std::printf("kernels: %d passed, %d failed\n", passed, failed);
  return failed != 0;
}
