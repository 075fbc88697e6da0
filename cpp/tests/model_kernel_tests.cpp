#include <algorithm>
#include <set>

#include "kernels/document_graphs.hpp"
#include "kernels/sampling.hpp"
#include "kernels/strongest.hpp"
#include "kernels/word_edges.hpp"
#include "tests/testing.hpp"

void document_graphs_match_listed_pairs() {
  const Documents documents = random_documents(4, 120, 60);
  const Corpus corpus = documents.view();
  const Csr pmi = word_edges(corpus, {}, {});
  const Edges between_words = edges_of(pmi);
  Documents nodes{{}, {0}, corpus.words};
  Edges nearby, cut;
  for (Index document = 0; document < corpus.documents(); ++document) {
    const std::span<const Index> tokens = corpus.document(document);
    std::map<Index, Index> node_of;
    for (const Index word : std::set(tokens.begin(), tokens.end())) {
      node_of[word] = Index(nodes.tokens.size());
      nodes.tokens.push_back(word);
    }
    nodes.offsets.push_back(Offset(nodes.tokens.size()));
    for (int i = 0; i < std::ssize(tokens); ++i) {
      for (int j = 0; j < std::ssize(tokens); ++j) {
        const std::pair edge(node_of[tokens[i]], node_of[tokens[j]]);
        if (std::abs(i - j) <= 2 && tokens[i] != tokens[j]) nearby[edge] = 1;
        const auto found = between_words.find({tokens[i], tokens[j]});
        if (found != between_words.end()) cut[edge] = found->second;
      }
    }
  }
  const Corpus graph(pmi.columns, pmi.offsets, pmi.width);
  for (const int threads : {1, 4}) {
    EXPECT(edges_of(nearby_edges(corpus, nodes.view(), 2, threads)) == nearby);
    EXPECT(edges_of(cut_edges(nodes.view(), graph, pmi.weights, threads)) == cut);
  }
  const Documents strangers = random_documents(5, 120, 60);
  EXPECT(
      throws<std::invalid_argument>([&] { nearby_edges(strangers.view(), nodes.view(), 2, 1); }));
}

void strongest_message_wins_and_takes_the_gradient() {
  using Floats = std::vector<float>;
  const Documents sources{{0, 1}, {0, 2, 2}, 2};
  const Floats weights{2, 1}, states{1, -3, 5, -7}, gradient{1, 10, 1, 1};
  Floats result(4), of_states(4), of_weights(2);
  std::vector<Index> winners(4);
  strongest_messages(sources.view(), weights, {states.data(), 2, 2}, {result.data(), 2, 2},
                     {winners.data(), 2, 2});
  EXPECT(result == Floats({5, -6, 0, 0}));
  add_strongest_gradients(sources.view(), weights, {states.data(), 2, 2}, {winners.data(), 2, 2},
                          {gradient.data(), 2, 2}, {of_states.data(), 2, 2}, of_weights);
  EXPECT(of_states == Floats({0, 20, 1, 0}) && of_weights == Floats({-30, 5}));
  EXPECT(throws<std::invalid_argument>([&] {
    strongest_messages(sources.view(), weights, {states.data(), 1, 2}, {result.data(), 2, 2},
                       {winners.data(), 2, 2});
  }));
}

void alias_table_draws_in_proportion() {
  const std::vector<double> shares{0.5, 0, 0.05, 0.3, 0.15};
  const AliasTable table(shares);
  Random random(0);
  std::vector<double> drawn(shares.size());
  for (int draw = 0; draw < 100'000; ++draw) drawn[table.draw(random.next())] += 1e-5;
  for (std::size_t at = 0; at < shares.size(); ++at)
    EXPECT(std::abs(drawn[at] - shares[at]) < 0.005);
  EXPECT(drawn[1] == 0);
  EXPECT(throws<std::invalid_argument>([] { AliasTable({}); }));
}

void sampling_pulls_words_to_their_contexts() {
  constexpr int kWidth = 19;
  const Documents rows{{0, 1, 2, 3}, {0, 2, 4}, 4};
  const EdgeSampler sampler(rows.view(), std::vector<Weight>(4, 1));
  std::vector<float> words(4 * kWidth), contexts(2 * kWidth);
  std::ranges::generate(words, [at = 0]() mutable { return std::sin(float(++at)) / 100; });
  const SampledNetwork networks[]{{&sampler, {contexts.data(), 2, kWidth}}};
  embed_by_sampling({words.data(), 4, kWidth}, networks, {5001, 2, 0.05, 0.001, 0}, {});
  for (int word = 0; word < 4; ++word) {
    const auto with = [&](int context) {
      return dot(&words[word * kWidth], &contexts[context * kWidth], kWidth);
    };
    EXPECT(with(word / 2) > with(1 - word / 2) + 2);
  }
}
