#include "kernels/document_graphs.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace textgraph {
namespace {

Index document_of(const Corpus& nodes, Index node) {
  return Index(std::ranges::upper_bound(nodes.offsets, node) - nodes.offsets.begin() - 1);
}

Csr build_node_rows(const Corpus& nodes, int threads, const std::function<RowMaker()>& new_maker) {
  if (nodes.tokens.size() >= std::size_t(std::numeric_limits<Index>::max())) {
    throw std::invalid_argument("there must be fewer than 2^31 nodes");
  }
  std::vector<Offset> work_before(nodes.tokens.size() + 1);
  std::iota(work_before.begin(), work_before.end(), 0);
  return build_rows(Index(nodes.tokens.size()), work_before, {threads}, new_maker);
}

// One document's tokens as nodes, and its positions in the order of their nodes.
struct Places {
  Index document = -1;
  std::vector<Index> node_at;
  std::vector<std::pair<Index, Offset>> by_node;

  void load(const Corpus& corpus, const Corpus& nodes, Index number) {
    const std::span<const Index> words = nodes.document(number);
    document = number;
    node_at.clear();
    by_node.clear();
    for (const Index word : corpus.document(number)) {
      const auto found = std::ranges::lower_bound(words, word);
      if (found == words.end() || *found != word) {
        throw std::invalid_argument("every token must be among its document's nodes");
      }
      const Index node = Index(nodes.offsets[number] + (found - words.begin()));
      by_node.emplace_back(node, Offset(node_at.size()));
      node_at.push_back(node);
    }
    std::ranges::sort(by_node);
  }
};

}  // namespace

Csr nearby_edges(const Corpus& corpus, const Corpus& nodes, int reach, int threads) {
  if (corpus.documents() != nodes.documents() || reach < 0) {
    throw std::invalid_argument("each document needs its nodes, and a reach of at least 0");
  }
  return build_node_rows(nodes, threads, [&]() -> RowMaker {
    return [&, places = Places(), entries = std::vector<Entry>()](Index node) mutable {
      if (const Index document = document_of(nodes, node); document != places.document) {
        places.load(corpus, nodes, document);
      }
      entries.clear();
      const Offset length = Offset(places.node_at.size());
      for (auto place = std::ranges::lower_bound(places.by_node, std::pair(node, Offset{0}));
           place != places.by_node.end() && place->first == node; ++place) {
        const Offset end = std::min(length, place->second + reach + 1);
        for (Offset at = std::max<Offset>(0, place->second - reach); at < end; ++at) {
          if (places.node_at[at] != node) entries.push_back({places.node_at[at], 1});
        }
      }
      std::ranges::sort(entries, {}, &Entry::column);
      const auto repeats = std::ranges::unique(entries, {}, &Entry::column);
      return std::span<const Entry>(entries.begin(), repeats.begin());
    };
  });
}

Csr cut_edges(const Corpus& nodes, const Corpus& graph, std::span<const Weight> weights,
              int threads) {
  if (graph.documents() != nodes.words || weights.size() != graph.tokens.size()) {
    throw std::invalid_argument("the graph needs a row for each word and a weight for each edge");
  }
  return build_node_rows(nodes, threads, [&]() -> RowMaker {
    return [&, entries = std::vector<Entry>()](Index node) mutable {
      const Index document = document_of(nodes, node);
      const Index word = nodes.tokens[node];
      const std::span<const Index> linked = graph.document(word);
      entries.clear();
      auto next = linked.begin();
      for (Offset other = nodes.offsets[document];
           other < nodes.offsets[document + 1] && next != linked.end(); ++other) {
        // A row rises by at least one a step, which bounds how far off the word can be.
        const Offset ahead =
            std::clamp<Offset>(nodes.tokens[other] - *next, 0, linked.end() - next);
        next = std::lower_bound(next, next + ahead, nodes.tokens[other]);
        if (next != linked.end() && *next == nodes.tokens[other]) {
          entries.push_back({Index(other), weights[graph.offsets[word] + (next - linked.begin())]});
        }
      }
      return std::span<const Entry>(entries);
    };
  });
}

}  // namespace textgraph
