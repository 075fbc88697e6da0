#include "kernels/document_graphs.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace textgraph {
namespace {

Index document_of(const CsrView& nodes, Index node) {
  return Index(std::ranges::upper_bound(nodes.offsets, node) - nodes.offsets.begin() - 1);
}

Csr build_node_rows(const CsrView& nodes, int threads,
                    const std::function<RowBuilder()>& new_row_builder) {
  if (nodes.indices.size() >= std::size_t(std::numeric_limits<Index>::max())) {
    throw std::invalid_argument("there must be fewer than 2^31 nodes");
  }
  std::vector<Offset> cumulative_work(nodes.indices.size() + 1);
  std::iota(cumulative_work.begin(), cumulative_work.end(), 0);
  return build_rows(Index(nodes.indices.size()), cumulative_work, {threads}, new_row_builder);
}

// The node at each position of one document, and the (node, position) pairs, sorted.
struct TokenPositions {
  Index document = -1;
  std::vector<Index> node_at;
  std::vector<std::pair<Index, Offset>> by_node;

  void load(const CsrView& corpus, const CsrView& nodes, Index number) {
    const std::span<const Index> words = nodes.row(number);
    document = number;
    node_at.clear();
    by_node.clear();
    for (const Index word : corpus.row(number)) {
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

Csr cooccurrence_edges(const CsrView& corpus, const CsrView& nodes, int radius, int threads) {
  if (corpus.rows() != nodes.rows() || radius < 0) {
    throw std::invalid_argument("each document needs its nodes, and a radius of at least 0");
  }
  return build_node_rows(nodes, threads, [&]() -> RowBuilder {
    return [&, positions = TokenPositions(), entries = std::vector<Entry>()](Index node) mutable {
      if (const Index document = document_of(nodes, node); document != positions.document) {
        positions.load(corpus, nodes, document);
      }
      entries.clear();
      const Offset length = Offset(positions.node_at.size());
      for (auto occurrence =
               std::ranges::lower_bound(positions.by_node, std::pair(node, Offset{0}));
           occurrence != positions.by_node.end() && occurrence->first == node; ++occurrence) {
        const Offset end = std::min(length, occurrence->second + radius + 1);
        for (Offset at = std::max<Offset>(0, occurrence->second - radius); at < end; ++at) {
          if (positions.node_at[at] != node) entries.push_back({positions.node_at[at], 1});
        }
      }
      std::ranges::sort(entries, {}, &Entry::column);
      const auto duplicates = std::ranges::unique(entries, {}, &Entry::column);
      return std::span<const Entry>(entries.begin(), duplicates.begin());
    };
  });
}

Csr induced_subgraphs(const CsrView& nodes, const CsrView& graph, std::span<const Weight> weights,
                      int threads) {
  if (graph.rows() != nodes.columns || weights.size() != graph.indices.size()) {
    throw std::invalid_argument("the graph needs a row for each word and a weight for each edge");
  }
  return build_node_rows(nodes, threads, [&]() -> RowBuilder {
    return [&, entries = std::vector<Entry>()](Index node) mutable {
      const Index document = document_of(nodes, node);
      const Index word = nodes.indices[node];
      const std::span<const Index> neighbors = graph.row(word);
      entries.clear();
      auto next = neighbors.begin();
      for (Offset other = nodes.offsets[document];
           other < nodes.offsets[document + 1] && next != neighbors.end(); ++other) {
        // Indices are strictly increasing, which bounds the range of the binary search.
        const Offset max_distance =
            std::clamp<Offset>(nodes.indices[other] - *next, 0, neighbors.end() - next);
        next = std::lower_bound(next, next + max_distance, nodes.indices[other]);
        if (next != neighbors.end() && *next == nodes.indices[other]) {
          entries.push_back(
              {Index(other), weights[graph.offsets[word] + (next - neighbors.begin())]});
        }
      }
      return std::span<const Entry>(entries);
    };
  });
}

}  // namespace textgraph
