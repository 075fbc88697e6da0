#include "kernels/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>

namespace textgraph {
namespace {

constexpr std::int64_t kFloatsInCacheLine = 16;
constexpr std::size_t kStepsAhead = 4;
// That cache can wait for more lines at once than the first.
constexpr int kIntoSecondLevel = 2;
constexpr int kMostNegatives = 1 << 16;
constexpr std::int64_t kRoundsAtOnce = 32;
constexpr std::int64_t kRoundsBetweenReports = kRoundsAtOnce << 12;

std::vector<double> noise_weights(const Corpus& rows, std::span<const Weight> weights) {
  if (weights.size() != rows.tokens.size()) {
    throw std::invalid_argument("each edge needs one weight");
  }
  std::vector<double> degrees(rows.words);
  for (std::size_t at = 0; at < weights.size(); ++at) degrees[rows.tokens[at]] += weights[at];
  for (double& degree : degrees) degree = std::pow(degree, 0.75);
  return degrees;
}

// Moves some columns, from k on. The context's stay in registers meanwhile.
template <int kColumns>
TEXTGRAPH_INLINE inline void attract(float* context, float* const* words, const float* sizes,
                                     int count, std::int64_t k) {
  using Lanes = FloatVector<kColumns * sizeof(float)>;
  const Lanes before = *reinterpret_cast<Lanes*>(context + k);
  Lanes after = before;
  for (int at = 0; at < count; ++at) {
    Lanes& word = *reinterpret_cast<Lanes*>(words[at] + k);
    after += sizes[at] * word;
    word += sizes[at] * before;
  }
  *reinterpret_cast<Lanes*>(context + k) = after;
}

// words[0] is the edge's own, and the rest are noise. All the products are taken before any
// vector moves, so that none waits for the one before it.
TEXTGRAPH_INLINE inline void step(float* context, float* const* words, int count,
                                  std::int64_t width, float rate, float* sizes) {
  for (int at = 0; at < count; ++at) sizes[at] = dot(words[at], context, width);
  for (int at = 0; at < count; ++at) {
    sizes[at] = rate * (float(at == 0) - 1 / (1 + std::exp(-std::clamp(sizes[at], -30.f, 30.f))));
  }
  std::int64_t k = 0;
  for (; k + 16 <= width; k += 16) attract<16>(context, words, sizes, count, k);
  for (; k + 4 <= width; k += 4) attract<4>(context, words, sizes, count, k);
  for (; k < width; ++k) attract<1>(context, words, sizes, count, k);
}

// Draws many steps at once. Each pass fetches what the next reads, so that cache misses overlap.
class DrawnSteps {
 public:
  DrawnSteps(Dense<float> word_vectors, std::span<const SampledNetwork> networks, int count)
      : word_vectors_(word_vectors), networks_(networks), count_(count) {}

  // For each step, the vectors of a context, of its word, and then of the noise words.
  std::span<float* const> draw(std::int64_t rounds, Random& random) {
    bits_.resize(rounds * networks_.size() * count_);
    rows_.resize(rounds * networks_.size() * (count_ + 1));
    for_each_step([&](const EdgeSampler& sampler, auto, std::uint64_t* bits, float**) {
      for (int at = 0; at < count_; ++at) {
        bits[at] = random.next();
        (at == 0 ? sampler.by_weight : sampler.noise).prefetch(bits[at]);
      }
    });
    for_each_step([&](const EdgeSampler& sampler, auto, std::uint64_t* bits, float** rows) {
      __builtin_prefetch(&sampler.edges[sampler.by_weight.draw(bits[0])]);
      for (int at = 1; at < count_; ++at) {
        rows[at + 1] = word_vectors_.row(sampler.noise.draw(bits[at]));
      }
    });
    for_each_step(
        [&](const EdgeSampler& sampler, auto contexts, std::uint64_t* bits, float** rows) {
          const EdgeSampler::Edge edge = sampler.edges[sampler.by_weight.draw(bits[0])];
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
  std::vector<std::uint32_t> light, heavy;
  for (std::uint32_t at = 0; at < weights.size(); ++at) {
    weights[at] *= double(weights.size()) / total;
    slots_[at] = {0, at};
    (weights[at] < 1 ? light : heavy).push_back(at);
  }
  while (!light.empty() && !heavy.empty()) {
    const std::uint32_t filled = light.back(), giver = heavy.back();
    light.pop_back();
    slots_[filled] = {std::uint32_t(std::max(weights[filled], 0.0) * 0x1p32), giver};
    weights[giver] -= 1 - weights[filled];
    if (weights[giver] < 1) {
      heavy.pop_back();
      light.push_back(giver);
    }
  }
}

EdgeSampler::EdgeSampler(const Corpus& rows, std::span<const Weight> weights)
    : contexts(rows.documents()),
      words(rows.words),
      by_weight({weights.begin(), weights.end()}),
      noise(noise_weights(rows, weights)) {
  edges.reserve(weights.size());
  for (Index context = 0; context < contexts; ++context) {
    for (const Index word : rows.document(context)) edges.push_back({context, word});
  }
}

void embed_by_sampling(Dense<float> word_vectors, std::span<const SampledNetwork> networks,
                       const SamplingOptions& options, const Execution& execution) {
  const std::int64_t width = word_vectors.width;
  if (options.negatives < 0 || options.negatives > kMostNegatives) {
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
  std::vector<float> sizes(count);
  DrawnSteps steps(word_vectors, networks, count);

  for (std::int64_t done = 0; done < options.rounds; done += kRoundsAtOnce) {
    const double share = double(done) / double(options.rounds);
    if (execution.progress && done % kRoundsBetweenReports == 0) execution.progress(share);
    const auto rows = steps.draw(std::min(kRoundsAtOnce, options.rounds - done), random);
    const float rate = float(std::lerp(options.first_rate, options.last_rate, share));
    for (std::size_t at = 0, fetched = 0; at < rows.size(); at += count + 1) {
      for (; fetched < std::min(rows.size(), at + kStepsAhead * (count + 1)); ++fetched) {
        for (std::int64_t k = 0; k < width; k += kFloatsInCacheLine) {
          __builtin_prefetch(rows[fetched] + k, 0, kIntoSecondLevel);
        }
      }
      dispatch(instructions, [&](auto) TEXTGRAPH_INLINE {
        step(rows[at], &rows[at + 1], count, width, rate, sizes.data());
      });
    }
  }
}

}  // namespace textgraph
