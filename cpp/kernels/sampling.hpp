#pragma once

#include "kernels/corpus.hpp"
#include "kernels/dense.hpp"
#include "kernels/random.hpp"

namespace textgraph {

// Walker's alias method: draws an index in proportion to its weight, in constant time.
class AliasTable {
 public:
  explicit AliasTable(std::vector<double> weights);

  std::uint32_t draw(Random& random) const {
    const std::uint64_t bits = random.next();
    const auto slot = std::uint32_t(((bits >> 32) * slots_.size()) >> 32);
    return std::uint32_t(bits) < slots_[slot].kept_below ? slot : slots_[slot].alias;
  }

 private:
  struct Slot {
    std::uint32_t kept_below;
    std::uint32_t alias;
  };
  std::vector<Slot> slots_;
};

// Weighted edges between contexts (the rows) and words, ready to be drawn from.
struct EdgeSampler {
  EdgeSampler(const Corpus& rows, std::span<const Weight> weights);

  struct Edge {
    Index context;
    Index word;
  };
  Index contexts;
  Index words;
  std::vector<Edge> edges;
  AliasTable by_weight;
  AliasTable noise;  // words, in proportion to their weighted degree to the power 0.75
};

struct SampledNetwork {
  const EdgeSampler* sampler;
  Dense<float> context_vectors;
};

struct SamplingOptions {
  std::int64_t rounds;  // each draws one edge from every network
  int negatives;
  double first_rate;
  double last_rate;
  std::uint64_t seed;
};

// Stochastic gradient descent on -ln σ(u_i·v_j) - Σ_k ln σ(-u_k·v_j), for drawn edges (i, j) and
// noise words k. It uses one thread, so that a seed always gives the same vectors.
void embed_by_sampling(Dense<float> word_vectors, std::span<const SampledNetwork> networks,
                       const SamplingOptions& options, const Execution& execution);

}  // namespace textgraph
