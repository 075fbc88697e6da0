#include "kernels/adjacency.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace textgraph {
namespace {

class RowWriter {
 public:
  RowWriter(Csr& target, std::size_t row) : target_(target), row_(row), at_(target.offsets[row]) {}

  void add_self_loop() { add(Index(row_), 1); }
  void copy(const Csr& source, std::size_t row, Index shift) {
    for (Offset from = source.offsets[row], end = source.offsets[row + 1]; from < end; ++from) {
      add(source.indices[from] + shift, source.weights[from]);
    }
  }
  void copy(std::span<const Entry> entries, Index shift) {
    for (const Entry entry : entries) add(entry.column + shift, entry.weight);
  }

 private:
  void add(Index column, Weight weight) {
    target_.indices[at_] = column;
    target_.weights[at_++] = weight;
  }

  Csr& target_;
  std::size_t row_;
  Offset at_;
};

}  // namespace

Csr assemble_adjacency(const Csr& document_edges, const BufferedRows& word_edges, int threads) {
  const Index documents = document_edges.rows();
  const Index words = document_edges.columns;
  if (word_edges.rows() != words || word_edges.columns() != words) {
    throw std::invalid_argument("both kinds of edge must be over the same words");
  }
  const Csr by_word = transpose(document_edges);

  Csr adjacency;
  adjacency.columns = documents + words;
  for (Index document = 0; document < documents; ++document) {
    adjacency.offsets.push_back(1 + document_edges.row_size(document));
  }
  for (Index word = 0; word < words; ++word) {
    adjacency.offsets.push_back(by_word.row_size(word) + 1 + std::ssize(word_edges.row(word)));
  }
  adjacency.allocate_from_row_sizes();

  for_each_row(adjacency.offsets, threads, [&](std::size_t node) {
    RowWriter row(adjacency, node);
    if (Index(node) < documents) {
      row.add_self_loop();
      row.copy(document_edges, node, documents);
      return;
    }
    const Index word = Index(node) - documents;
    const std::span<const Entry> neighbors = word_edges.row(word);
    const auto diagonal = std::ranges::lower_bound(neighbors, word, {}, &Entry::column);
    row.copy(by_word, word, 0);
    row.copy({neighbors.begin(), diagonal}, documents);
    row.add_self_loop();
    row.copy({diagonal, neighbors.end()}, documents);
  });
  return adjacency;
}

Normalized normalize(std::span<const Offset> offsets, std::span<const Index> columns,
                     std::span<const Weight> weights, int threads) {
  check_ragged(columns, offsets, Index(offsets.size()) - 1);
  if (weights.size() != columns.size()) {
    throw std::invalid_argument("there must be a weight for each column");
  }
  Normalized result{Buffer<Weight>(weights.size()), std::vector<double>(offsets.size() - 1)};
  std::vector<double> scales(result.degrees.size());
  for_each_row(offsets, threads, [&](std::size_t row) {
    const double degree =
        std::accumulate(weights.begin() + offsets[row], weights.begin() + offsets[row + 1], 0.0);
    result.degrees[row] = degree;
    scales[row] = degree > 0 ? 1 / std::sqrt(degree) : 0;
  });
  for_each_row(offsets, threads, [&](std::size_t row) {
    for (Offset at = offsets[row]; at < offsets[row + 1]; ++at) {
      // The scales are multiplied first, so that the result is symmetric to the last bit.
      result.weights[at] = Weight(weights[at] * (scales[row] * scales[columns[at]]));
    }
  });
  return result;
}

}  // namespace textgraph
