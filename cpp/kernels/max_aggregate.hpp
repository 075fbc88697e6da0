#pragma once

#include "kernels/csr_view.hpp"
#include "kernels/dense.hpp"

namespace textgraph {

// Max aggregation, without an edges x width array of messages. The messages to node n are
// the rows sources.row(n) of `states`, each times its edge's weight.

// result[n][k] is the largest message in column k, or 0 for a node with no edge. argmax[n][k] is
// the position of that message's edge among the node's edges, or -1.
void max_aggregate(const CsrView& sources, std::span<const Weight> weights,
                   Dense<const float> states, Dense<float> result, Dense<Index> argmax);

// The backward pass: accumulates the gradients of the states and weights, given that of the result.
void max_aggregate_backward(const CsrView& sources, std::span<const Weight> weights,
                            Dense<const float> states, Dense<const Index> argmax,
                            Dense<const float> gradient, Dense<float> state_gradients,
                            std::span<float> weight_gradients);

}  // namespace textgraph
