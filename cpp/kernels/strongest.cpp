#include "kernels/strongest.hpp"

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

void check_size(std::size_t size, const Corpus& sources) {
  if (size != sources.tokens.size()) throw std::invalid_argument("each edge needs one weight");
}

TEXTGRAPH_INLINE inline void compete(const float* state, float weight, Index edge,
                                     std::int64_t width, float* best, Index* winners) {
#pragma omp simd
  for (std::int64_t k = 0; k < width; ++k) {
    const float message = weight * state[k];
    const bool wins = (edge == 0) | (message > best[k]);
    best[k] = wins ? message : best[k];
    winners[k] = wins ? edge : winners[k];
  }
}

TEXTGRAPH_INLINE inline float pass_back(const float* state, float weight, Index edge,
                                        std::int64_t width, const Index* winners,
                                        const float* gradient, float* state_gradient) {
  float weight_gradient = 0;
#pragma omp simd reduction(+ : weight_gradient)
  for (std::int64_t k = 0; k < width; ++k) {
    const float owed = gradient[k] * float(winners[k] == edge);
    state_gradient[k] += weight * owed;
    weight_gradient += state[k] * owed;
  }
  return weight_gradient;
}

}  // namespace

void strongest_messages(const Corpus& sources, std::span<const Weight> weights,
                        Dense<const float> states, Dense<float> result, Dense<Index> winners) {
  check_size(weights.size(), sources);
  check_shape(states, sources.words, states.width);
  check_shape(result, sources.documents(), states.width);
  check_shape(winners, sources.documents(), states.width);
  dispatch(widest_instructions(), [&](auto) TEXTGRAPH_INLINE {
    for (Index node = 0; node < sources.documents(); ++node) {
      std::fill_n(result.row(node), states.width, 0.0f);
      std::fill_n(winners.row(node), states.width, -1);
      const Offset first = sources.offsets[node];
      for (Offset at = first; at < sources.offsets[node + 1]; ++at) {
        compete(states.row(sources.tokens[at]), weights[at], Index(at - first), states.width,
                result.row(node), winners.row(node));
      }
    }
  });
}

void add_strongest_gradients(const Corpus& sources, std::span<const Weight> weights,
                             Dense<const float> states, Dense<const Index> winners,
                             Dense<const float> gradient, Dense<float> state_gradients,
                             std::span<float> weight_gradients) {
  check_size(weights.size(), sources);
  check_size(weight_gradients.size(), sources);
  check_shape(states, sources.words, states.width);
  check_shape(state_gradients, sources.words, states.width);
  check_shape(winners, sources.documents(), states.width);
  check_shape(gradient, sources.documents(), states.width);
  dispatch(widest_instructions(), [&](auto) TEXTGRAPH_INLINE {
    for (Index node = 0; node < sources.documents(); ++node) {
      const Offset first = sources.offsets[node];
      for (Offset at = first; at < sources.offsets[node + 1]; ++at) {
        const Index source = sources.tokens[at];
        weight_gradients[at] +=
            pass_back(states.row(source), weights[at], Index(at - first), states.width,
                      winners.row(node), gradient.row(node), state_gradients.row(source));
      }
    }
  });
}

}  // namespace textgraph
