#include <algorithm>
#include <set>

#include "kernels/document_graphs.hpp"
#include "kernels/max_aggregate.hpp"
#include "kernels/negative_sampling.hpp"
#include "kernels/ngrams.hpp"
#include "kernels/tf_idf.hpp"
#include "kernels/word_edges.hpp"
#include "tests/testing.hpp"

void document_graphs_match_listed_pairs() {
  const RaggedArray documents = random_documents(4, 120, 60);
  const CsrView corpus = documents.view();
  const Csr pmi = word_edges(corpus, {}, {}).to_csr(1);
  const Edges between_words = edges_of(pmi);
  RaggedArray nodes{{}, {0}, corpus.columns};
  Edges cooccurrences, induced;
  for (Index document = 0; document < corpus.rows(); ++document) {
    const std::span<const Index> tokens = corpus.row(document);
    std::map<Index, Index> node_of;
    for (const Index word : std::set(tokens.begin(), tokens.end())) {
      node_of[word] = Index(nodes.indices.size());
      nodes.indices.push_back(word);
    }
    nodes.offsets.push_back(Offset(nodes.indices.size()));
    for (int i = 0; i < std::ssize(tokens); ++i) {
      for (int j = 0; j < std::ssize(tokens); ++j) {
        const std::pair edge(node_of[tokens[i]], node_of[tokens[j]]);
        if (std::abs(i - j) <= 2 && tokens[i] != tokens[j]) cooccurrences[edge] = 1;
        const auto found = between_words.find({tokens[i], tokens[j]});
        if (found != between_words.end()) induced[edge] = found->second;
      }
    }
  }
  const CsrView graph(pmi.indices, pmi.offsets, pmi.columns);
  for (const int threads : {1, 4}) {
    EXPECT(edges_of(cooccurrence_edges(corpus, nodes.view(), 2, threads)) == cooccurrences);
    EXPECT(edges_of(induced_subgraphs(nodes.view(), graph, pmi.weights, threads)) == induced);
  }
  const RaggedArray other_documents = random_documents(5, 120, 60);
  EXPECT(throws<std::invalid_argument>(
      [&] { cooccurrence_edges(other_documents.view(), nodes.view(), 2, 1); }));
}

void max_aggregate_routes_the_gradient_to_the_argmax() {
  using Floats = std::vector<float>;
  const RaggedArray sources{{0, 1}, {0, 2, 2}, 2};
  const Floats weights{2, 1}, states{1, -3, 5, -7}, gradient{1, 10, 1, 1};
  Floats result(4), grad_states(4), grad_weights(2);
  std::vector<Index> argmax(4);
  max_aggregate(sources.view(), weights, {states.data(), 2, 2}, {result.data(), 2, 2},
                {argmax.data(), 2, 2});
  EXPECT(result == Floats({5, -6, 0, 0}));
  max_aggregate_backward(sources.view(), weights, {states.data(), 2, 2}, {argmax.data(), 2, 2},
                         {gradient.data(), 2, 2}, {grad_states.data(), 2, 2}, grad_weights);
  EXPECT(grad_states == Floats({0, 20, 1, 0}) && grad_weights == Floats({-30, 5}));
  EXPECT(throws<std::invalid_argument>([&] {
    max_aggregate(sources.view(), weights, {states.data(), 1, 2}, {result.data(), 2, 2},
                  {argmax.data(), 2, 2});
  }));
}

void alias_table_draws_in_proportion() {
  const std::vector<double> probabilities{0.5, 0, 0.05, 0.3, 0.15};
  const AliasTable table(probabilities);
  Random random(0);
  std::vector<double> drawn(probabilities.size());
  for (int draw = 0; draw < 100'000; ++draw) drawn[table.draw(random.next())] += 1e-5;
  for (std::size_t at = 0; at < probabilities.size(); ++at)
    EXPECT(std::abs(drawn[at] - probabilities[at]) < 0.005);
  EXPECT(drawn[1] == 0);
  EXPECT(throws<std::invalid_argument>([] { AliasTable({}); }));
}

void negative_sampling_scores_edges_above_non_edges() {
  constexpr int kWidth = 19;
  const RaggedArray pattern{{0, 1, 2, 3}, {0, 2, 4}, 4};
  const EdgeSampler sampler(pattern.view(), std::vector<Weight>(4, 1));
  std::vector<float> words(4 * kWidth), contexts(2 * kWidth);
  std::ranges::generate(words, [at = 0]() mutable { return std::sin(float(++at)) / 100; });
  const SampledNetwork networks[]{{&sampler, {contexts.data(), 2, kWidth}}};
  train_embeddings({words.data(), 4, kWidth}, networks, {5001, 2, 0.05, 0.001, 0}, {});
  for (int word = 0; word < 4; ++word) {
    const auto with = [&](int context) {
      return dot(&words[word * kWidth], &contexts[context * kWidth], kWidth);
    };
    EXPECT(with(word / 2) > with(1 - word / 2) + 2);
  }
}

void ngrams_are_counted_encoded_and_weighted() {
  const RaggedArray documents = random_documents(7, 300, 60);
  const CsrView corpus = documents.view();
  std::map<NgramKey, std::set<Index>> rows_with;
  for (Index row = 0; row < corpus.rows(); ++row) {
    const std::span<const Index> ids = corpus.row(row);
    for (std::size_t at = 1; at < ids.size(); ++at) {
      rows_with[ids[at - 1] * corpus.columns + ids[at]].insert(row);
    }
  }
  std::erase_if(rows_with, [](const auto& each) { return each.second.size() < 2; });
  const NgramCounts counts = count_ngrams(corpus, {2, 2});
  EXPECT(!rows_with.empty() && counts.keys.size() == rows_with.size());

  const auto encoded = KeyIndex(counts.keys).encode(corpus, {2, 2}, false, 3);
  const CsrView bigrams(encoded.ids, encoded.offsets, Index(counts.keys.size()));
  const Csr columns = transpose(tf_idf(bigrams, std::vector<float>(bigrams.columns, 1), {}, {}, 3));
  for (Index id = 0; id < bigrams.columns; ++id) {
    EXPECT(counts.frequencies[id] == std::ssize(rows_with[counts.keys[id]]));
    EXPECT(columns.row_size(id) == counts.frequencies[id]);
  }
}
