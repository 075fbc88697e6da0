#include "kernels/sampling.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <stdexcept>

namespace textgraph {
namespace {

constexpr std::int64_t kFloatsInCacheLine = 16;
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

// words[0] is the edge's own, and the rest are noise. All the products are taken before any
// vector moves, so that none waits for the one before it.
TEXTGRAPH_VECTORIZED
void step(float* context, float* const* words, int count, std::int64_t width, float rate,
          float* sizes, float* pull) {
  for (int at = 0; at < count; ++at) sizes[at] = dot(words[at], context, width);
  for (int at = 0; at < count; ++at) {
    sizes[at] = rate * (float(at == 0) - 1 / (1 + std::exp(-std::clamp(sizes[at], -30.f, 30.f))));
  }
  std::copy_n(context, width, pull);
  for (int at = 0; at < count; ++at) {
    float* word = words[at];
    const float size = sizes[at];
#pragma omp simd
    for (std::int64_t k = 0; k < width; ++k) {
      context[k] += size * word[k];
      word[k] += size * pull[k];
    }
  }
}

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
  Random random(options.seed);
  const int count = options.negatives + 1;
  std::vector<float> sizes(count), pull(width);
  std::vector<float*> drawn;  // for each step a context, its word, and then the noise words

  for (std::int64_t done = 0; done < options.rounds; done += kRoundsAtOnce) {
    const double share = double(done) / double(options.rounds);
    if (execution.progress && done % kRoundsBetweenReports == 0) execution.progress(share);
    // Drawing many steps ahead lets their cache misses overlap.
    drawn.clear();
    for (std::int64_t round = std::min(kRoundsAtOnce, options.rounds - done); round > 0; --round) {
      for (const auto& [sampler, vectors] : networks) {
        const EdgeSampler::Edge edge = sampler->edges[sampler->by_weight.draw(random)];
        drawn.push_back(vectors.row(edge.context));
        drawn.push_back(word_vectors.row(edge.word));
        for (int noise = 0; noise < options.negatives; ++noise) {
          drawn.push_back(word_vectors.row(sampler->noise.draw(random)));
        }
      }
    }
    const float rate = float(std::lerp(options.first_rate, options.last_rate, share));
    for (std::size_t at = 0; at < drawn.size(); at += count + 1) {
      for (std::size_t next = at + count + 1; next < std::min(drawn.size(), at + 2 * (count + 1));
           ++next) {
        for (std::int64_t k = 0; k < width; k += kFloatsInCacheLine)
          __builtin_prefetch(drawn[next] + k);
      }
      step(drawn[at], &drawn[at + 1], count, width, rate, sizes.data(), pull.data());
    }
  }
}

}  // namespace textgraph
