#include "kernels/negative_sampling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>

namespace textgraph {
namespace {

constexpr std::int64_t kFloatsInCacheLine = 16;
constexpr std::size_t kPrefetchSteps = 4;
// The L2 cache allows more outstanding misses than L1.
constexpr int kPrefetchToL2 = 2;
constexpr int kMaxNegatives = 1 << 16;
constexpr std::int64_t kRoundsPerBatch = 32;
constexpr std::int64_t kRoundsBetweenReports = kRoundsPerBatch << 12;

std::vector<double> noise_distribution(const CsrView& pattern, std::span<const Weight> weights) {
  if (weights.size() != pattern.indices.size()) {
    throw std::invalid_argument("each edge needs one weight");
  }
  std::vector<double> degrees(pattern.columns);
  for (std::size_t at = 0; at < weights.size(); ++at) degrees[pattern.indices[at]] += weights[at];
  for (double& degree : degrees) degree = std::pow(degree, 0.75);
  return degrees;
}

// The SGD update of dimensions [k, k + kColumns). The context's stay in registers throughout.
template <int kColumns>
TEXTGRAPH_INLINE inline void update_embeddings(float* context, float* const* words,
                                               const float* coefficients, int count,
                                               std::int64_t k) {
  using Vector = FloatVector<kColumns * sizeof(float)>;
  const Vector before = *reinterpret_cast<Vector*>(context + k);
  Vector after = before;
  for (int at = 0; at < count; ++at) {
    Vector& word = *reinterpret_cast<Vector*>(words[at] + k);
    after += coefficients[at] * word;
    word += coefficients[at] * before;
  }
  *reinterpret_cast<Vector*>(context + k) = after;
}

// One SGD step. words[0] is the positive sample, and the rest are negatives. All dot products are
// computed before any update, so that they do not depend on each other.
TEXTGRAPH_INLINE inline void sgd_step(float* context, float* const* words, int count,
                                      std::int64_t width, float lr, float* coefficients) {
  for (int at = 0; at < count; ++at) coefficients[at] = dot(words[at], context, width);
  for (int at = 0; at < count; ++at) {
    coefficients[at] =
        lr * (float(at == 0) - 1 / (1 + std::exp(-std::clamp(coefficients[at], -30.f, 30.f))));
  }
  std::int64_t k = 0;
  for (; k + 16 <= width; k += 16) update_embeddings<16>(context, words, coefficients, count, k);
  for (; k + 4 <= width; k += 4) update_embeddings<4>(context, words, coefficients, count, k);
  for (; k < width; ++k) update_embeddings<1>(context, words, coefficients, count, k);
}

// Samples a batch of steps. Each pass prefetches what the next reads, so that cache misses overlap.
class BatchSampler {
 public:
  BatchSampler(Dense<float> word_vectors, std::span<const SampledNetwork> networks, int count)
      : word_vectors_(word_vectors), networks_(networks), count_(count) {}

  // For each step, the vectors of the context, the positive word and then the negative words.
  std::span<float* const> draw(std::int64_t rounds, Random& random) {
    bits_.resize(rounds * networks_.size() * count_);
    rows_.resize(rounds * networks_.size() * (count_ + 1));
    for_each_step([&](const EdgeSampler& sampler, auto, std::uint64_t* bits, float**) {
      for (int at = 0; at < count_; ++at) {
        bits[at] = random.next();
        (at == 0 ? sampler.edge_table : sampler.noise_table).prefetch(bits[at]);
      }
    });
    for_each_step([&](const EdgeSampler& sampler, auto, std::uint64_t* bits, float** rows) {
      __builtin_prefetch(&sampler.edges[sampler.edge_table.draw(bits[0])]);
      for (int at = 1; at < count_; ++at) {
        rows[at + 1] = word_vectors_.row(sampler.noise_table.draw(bits[at]));
      }
    });
    for_each_step(
        [&](const EdgeSampler& sampler, auto contexts, std::uint64_t* bits, float** rows) {
          const EdgeSampler::Edge edge = sampler.edges[sampler.edge_table.draw(bits[0])];
          rows[0] = contexts.row(edge.context);
          rows[1] = word_vectors_.row(edge.word);
        });
    return rows_;
  }

 private:
  void for_each_step(auto visit) {
    for (std::size_t at = 0; at * count_ < bits_.size();) {
      for (const auto& [sampler, contexts] : networks_) {
        visit(*sampler, contexts, &bits_[at * count_], &rows_[at * (count_ + 1)]);
        ++at;
      }
    }
  }

  Dense<float> word_vectors_;
  std::span<const SampledNetwork> networks_;
  int count_;  // words in a step
  std::vector<std::uint64_t> bits_;
  std::vector<float*> rows_;
};

}  // namespace

AliasTable::AliasTable(std::vector<double> weights) : slots_(weights.size()) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!(total > 0 && std::isfinite(total)) || std::ranges::min(weights) < 0 ||
      weights.size() > std::numeric_limits<std::uint32_t>::max()) {
    throw std::invalid_argument("weights must be finite, not negative and not all zero");
  }
  std::vector<std::uint32_t> small_items, large_items;
  for (std::uint32_t at = 0; at < weights.size(); ++at) {
    weights[at] *= double(weights.size()) / total;
    slots_[at] = {0, at};
    (weights[at] < 1 ? small_items : large_items).push_back(at);
  }
  while (!small_items.empty() && !large_items.empty()) {
    const std::uint32_t item = small_items.back(), alias = large_items.back();
    small_items.pop_back();
    slots_[item] = {std::uint32_t(std::max(weights[item], 0.0) * 0x1p32), alias};
    weights[alias] -= 1 - weights[item];
    if (weights[alias] < 1) {
      large_items.pop_back();
      small_items.push_back(alias);
    }
  }
}

EdgeSampler::EdgeSampler(const CsrView& pattern, std::span<const Weight> weights)
    : contexts(pattern.rows()),
      words(pattern.columns),
      edge_table({weights.begin(), weights.end()}),
      noise_table(noise_distribution(pattern, weights)) {
  edges.reserve(weights.size());
  for (Index context = 0; context < contexts; ++context) {
    for (const Index word : pattern.row(context)) edges.push_back({context, word});
  }
}

void train_embeddings(Dense<float> word_vectors, std::span<const SampledNetwork> networks,
                      const SamplingOptions& options, const Execution& execution) {
  const std::int64_t width = word_vectors.width;
  if (options.negatives < 0 || options.negatives > kMaxNegatives) {
    throw std::invalid_argument("negatives must be between 0 and 65,536");
  }
  for (const auto& [sampler, vectors] : networks) {
    if (sampler->words != word_vectors.height || sampler->contexts != vectors.height ||
        vectors.width != width) {
      throw std::invalid_argument("each word and context needs a vector, all of one width");
    }
  }
  const Instructions instructions = widest_instructions();
  Random random(options.seed);
  const int count = options.negatives + 1;
  std::vector<float> coefficients(count);
  BatchSampler steps(word_vectors, networks, count);

  for (std::int64_t done = 0; done < options.rounds; done += kRoundsPerBatch) {
    const double fraction = double(done) / double(options.rounds);
    if (execution.progress && done % kRoundsBetweenReports == 0) execution.progress(fraction);
    const auto rows = steps.draw(std::min(kRoundsPerBatch, options.rounds - done), random);
    const float lr = float(std::lerp(options.initial_lr, options.final_lr, fraction));
    for (std::size_t at = 0, fetched = 0; at < rows.size(); at += count + 1) {
      for (; fetched < std::min(rows.size(), at + kPrefetchSteps * (count + 1)); ++fetched) {
        for (std::int64_t k = 0; k < width; k += kFloatsInCacheLine) {
          __builtin_prefetch(rows[fetched] + k, 0, kPrefetchToL2);
        }
      }
      dispatch(instructions, [&](auto) TEXTGRAPH_INLINE {
        sgd_step(rows[at], &rows[at + 1], count, width, lr, coefficients.data());
      });
    }
  }
}

}  // namespace textgraph
