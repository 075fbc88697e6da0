#pragma once

#include "kernels/corpus.hpp"
#include "kernels/dense.hpp"

namespace textgraph {

// Max aggregation, without an edges x width array of messages. Node n hears the rows
// sources.document(n) of `states`, each times its edge's weight.

// result[n][k] is the largest message in column k, or 0 for a node with no edge. winners[n][k] is
// which of the node's edges brought it.
void strongest_messages(const Corpus& sources, std::span<const Weight> weights,
                        Dense<const float> states, Dense<float> result, Dense<Index> winners);

// Adds the gradients of the states and the weights, given that of the result.
void add_strongest_gradients(const Corpus& sources, std::span<const Weight> weights,
                             Dense<const float> states, Dense<const Index> winners,
                             Dense<const float> gradient, Dense<float> state_gradients,
                             std::span<float> weight_gradients);

}  // namespace textgraph
