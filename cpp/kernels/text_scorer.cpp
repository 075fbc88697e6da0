#include "kernels/text_scorer.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "kernels/spmm.hpp"

namespace textgraph {
namespace {

// Fewer are scored before another thread has started.
constexpr Offset kCharactersPerThread = 8000;

}  // namespace

WeightTable::WeightTable(const CsrView& pattern, std::span<const Weight> weights,
                         std::span<const Weight> shifts)
    : dense_{nullptr, pattern.rows(), pattern.columns},
      pattern_(&pattern),
      weights_(weights),
      shifts_(shifts) {
  if (weights.size() != pattern.indices.size() ||
      (!shifts.empty() && std::ssize(shifts) != pattern.rows())) {
    throw std::invalid_argument("each entry needs one weight, and each row one shift");
  }
}

void WeightTable::multiply(std::span<const Entry> row, float* result,
                           Instructions instructions) const {
  if (!pattern_) return multiply_row(row, dense_, result, instructions);
  const Offset* const offsets = pattern_->offsets.data();
  const Index* const classes = pattern_->indices.data();
  float shift = 0;
  for (const auto [feature, value] : row) {
    __builtin_prefetch(classes + offsets[feature]);
    __builtin_prefetch(weights_.data() + offsets[feature]);
    if (!shifts_.empty()) shift += value * shifts_[feature];
  }
  std::fill_n(result, width(), shift);
  for (const auto [feature, value] : row) {
    for (Offset at = offsets[feature]; at < offsets[feature + 1]; ++at) {
      result[classes[at]] += value * weights_[at];
    }
  }
}

// One thread's scratch space.
class TextScorer::Worker {
 public:
  explicit Worker(const TextScorer& scorer)
      : scorer_(scorer), views_(scorer.space_), product_(scorer.classes_) {}

  // Returns the number of unknown tokens.
  Offset score(Text text, Buffer<Index>& ids, float* scores) {
    const Offset unknown = views_.read(text, ids);
    std::fill_n(scores, product_.size(), 0.0f);
    for (const LinearTerm& term : scorer_.linear_) add(views_[term.view], term.weights, scores);
    for (const PropagationTerm& term : scorer_.propagations_) propagate(term, scores);
    return unknown;
  }

 private:
  void add(std::span<const Entry> row, const WeightTable& table, float* scores) {
    if (row.empty()) return;
    table.multiply(row, product_.data(), instructions_);
    for (std::size_t k = 0; k < product_.size(); ++k) scores[k] += product_[k];
  }

  void propagate(const PropagationTerm& term, float* scores) {
    const std::span<const Entry> edges = views_[term.view];
    if (edges.empty()) return;
    float degree = 1;  // the self-loop
    for (const Entry edge : edges) degree += edge.weight;
    float reached = 0;
    steps_.resize(edges.size());
    for (std::size_t at = 0; at < edges.size(); ++at) {
      const auto [feature, weight] = edges[at];
      const float others = std::max(term.degrees[feature], 0.0f) + term.smoothing;
      steps_[at] = {feature, weight / (others * degree)};
      reached += steps_[at].weight * term.degrees[feature];
    }
    add(steps_, term.label_sums, scores);
    for (std::size_t k = 0; k < product_.size(); ++k) scores[k] -= reached * term.mean[k];
  }

  const TextScorer& scorer_;
  Instructions instructions_ = widest_instructions();
  TextViews views_;
  std::vector<float> product_;
  Buffer<Entry> steps_;
};

TextScorer::TextScorer(FeatureSpace space, std::int64_t classes, std::vector<LinearTerm> linear,
                       std::vector<PropagationTerm> propagations)
    : space_(space),
      classes_(classes),
      linear_(std::move(linear)),
      propagations_(std::move(propagations)) {
  space_.check();
  const auto fits = [&](View view, const WeightTable& table) {
    return table.height() == space_.features(view) && table.width() == classes;
  };
  bool is_sound = classes >= 1;
  for (const LinearTerm& term : linear_) is_sound &= fits(term.view, term.weights);
  for (const PropagationTerm& term : propagations_) {
    is_sound &= fits(term.view, term.label_sums) && std::ssize(term.mean) == classes &&
                std::ssize(term.degrees) == term.label_sums.height();
  }
  if (!is_sound) {
    throw std::invalid_argument("a table needs a row for each feature and a column for each class");
  }
}

ReadTexts TextScorer::score(std::span<const Text> texts, Dense<float> scores, int threads) const {
  if (scores.height != std::ssize(texts) || scores.width != classes_) {
    throw std::invalid_argument("the scores need a row for each text and a column for each class");
  }
  const std::vector<Offset> work = cumulative_lengths(texts);
  threads = int(std::min<Offset>(threads, 1 + work.back() / kCharactersPerThread));
  ReadTexts read{{}, std::vector<Offset>(texts.size())};
  read.words = build_ragged(work, threads, [&]() -> RowAppender {
    return [&, worker = Worker(*this)](Index row, Buffer<Index>& ids) mutable {
      read.unknown[row] = worker.score(texts[row], ids, scores.row(row));
    };
  });
  return read;
}

}  // namespace textgraph
