#pragma once

#include "kernels/buffer.hpp"
#include "kernels/csr_view.hpp"
#include "kernels/dense.hpp"
#include "kernels/random.hpp"

namespace textgraph {

// Walker's alias method: draws an index in proportion to its weight, in constant time.
class AliasTable {
 public:
  explicit AliasTable(std::vector<double> weights);

  std::uint32_t draw(std::uint64_t random_bits) const {
    const std::uint32_t slot = slot_of(random_bits);
    const auto [threshold, alias] = slots_[slot];
    // Branchless: a branch would be mispredicted half of the time, and only after a cache miss.
    return alias ^ ((alias ^ slot) & -std::uint32_t(std::uint32_t(random_bits) < threshold));
  }
  void prefetch(std::uint64_t random_bits) const {
    __builtin_prefetch(&slots_[slot_of(random_bits)]);
  }

 private:
  struct Slot {
    std::uint32_t threshold;
    std::uint32_t alias;
  };
  std::uint32_t slot_of(std::uint64_t bits) const { return ((bits >> 32) * slots_.size()) >> 32; }

  Buffer<Slot> slots_;
};

// Weighted edges between contexts (the rows) and words, with alias tables to sample them.
struct EdgeSampler {
  EdgeSampler(const CsrView& pattern, std::span<const Weight> weights);

  struct Edge {
    Index context;
    Index word;
  };
  Index contexts;
  Index words;
  Buffer<Edge> edges;
  AliasTable edge_table;
  AliasTable noise_table;  // words, in proportion to their weighted degree to the power 0.75
};

struct SampledNetwork {
  const EdgeSampler* sampler;
  Dense<float> context_vectors;
};

struct SamplingOptions {
  std::int64_t rounds;  // each draws one edge from every network
  int negatives;
  double initial_lr;
  double final_lr;
  std::uint64_t seed;
};

// Negative sampling: SGD on -ln σ(u_i·v_j) - Σ_k ln σ(-u_k·v_j), for sampled edges (i, j) and
// negative words k. It uses one thread, so that a seed always gives the same vectors.
void train_embeddings(Dense<float> word_vectors, std::span<const SampledNetwork> networks,
                      const SamplingOptions& options, const Execution& execution);

}  // namespace textgraph
