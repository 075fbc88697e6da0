#include "kernels/max_aggregate.hpp"

#include <algorithm>
#include <stdexcept>

namespace textgraph {
namespace {

template <typename T>
void check_shape(Dense<T> matrix, std::int64_t height, std::int64_t width) {
  if (matrix.height != height || matrix.width != width) {
    throw std::invalid_argument("a matrix does not have the shape that the edges give it");
  }
}

void check_size(std::size_t size, const CsrView& sources) {
  if (size != sources.indices.size()) throw std::invalid_argument("each edge needs one weight");
}

TEXTGRAPH_INLINE inline void update_max(const float* state, float weight, Index edge,
                                        std::int64_t width, float* maxima, Index* argmax) {
#pragma omp simd
  for (std::int64_t k = 0; k < width; ++k) {
    const float message = weight * state[k];
    const bool is_max = (edge == 0) | (message > maxima[k]);
    maxima[k] = is_max ? message : maxima[k];
    argmax[k] = is_max ? edge : argmax[k];
  }
}

TEXTGRAPH_INLINE inline float edge_backward(const float* state, float weight, Index edge,
                                            std::int64_t width, const Index* argmax,
                                            const float* gradient, float* state_gradient) {
  float weight_gradient = 0;
#pragma omp simd reduction(+ : weight_gradient)
  for (std::int64_t k = 0; k < width; ++k) {
    const float message_gradient = gradient[k] * float(argmax[k] == edge);
    state_gradient[k] += weight * message_gradient;
    weight_gradient += state[k] * message_gradient;
  }
  return weight_gradient;
}

}  // namespace

void max_aggregate(const CsrView& sources, std::span<const Weight> weights,
                   Dense<const float> states, Dense<float> result, Dense<Index> argmax) {
  check_size(weights.size(), sources);
  check_shape(states, sources.columns, states.width);
  check_shape(result, sources.rows(), states.width);
  check_shape(argmax, sources.rows(), states.width);
  dispatch(widest_instructions(), [&](auto) TEXTGRAPH_INLINE {
    for (Index node = 0; node < sources.rows(); ++node) {
      std::fill_n(result.row(node), states.width, 0.0f);
      std::fill_n(argmax.row(node), states.width, -1);
      const Offset first = sources.offsets[node];
      for (Offset at = first; at < sources.offsets[node + 1]; ++at) {
        update_max(states.row(sources.indices[at]), weights[at], Index(at - first), states.width,
                   result.row(node), argmax.row(node));
      }
    }
  });
}

void max_aggregate_backward(const CsrView& sources, std::span<const Weight> weights,
                            Dense<const float> states, Dense<const Index> argmax,
                            Dense<const float> gradient, Dense<float> state_gradients,
                            std::span<float> weight_gradients) {
  check_size(weights.size(), sources);
  check_size(weight_gradients.size(), sources);
  check_shape(states, sources.columns, states.width);
  check_shape(state_gradients, sources.columns, states.width);
  check_shape(argmax, sources.rows(), states.width);
  check_shape(gradient, sources.rows(), states.width);
  dispatch(widest_instructions(), [&](auto) TEXTGRAPH_INLINE {
    for (Index node = 0; node < sources.rows(); ++node) {
      const Offset first = sources.offsets[node];
      for (Offset at = first; at < sources.offsets[node + 1]; ++at) {
        const Index source = sources.indices[at];
        weight_gradients[at] +=
            edge_backward(states.row(source), weights[at], Index(at - first), states.width,
                          argmax.row(node), gradient.row(node), state_gradients.row(source));
      }
    }
  });
}

}  // namespace textgraph
