#include "kernels/svm.hpp"

#include <numeric>
#include <stdexcept>
#include <utility>

#include "kernels/random.hpp"
#include "kernels/svm_weights.hpp"

namespace textgraph {
namespace {

constexpr int kMaxLanes = 16;
constexpr int kMaxEpochs = 40;
// Shrinking: a class stops visiting an example that lies this far beyond its margin, until the
// next full epoch. What remain are the class's own examples and those of its likely rivals.
constexpr float kShrinkingMargin = 0.1f;
constexpr int kEpochsBetweenFullOnes = 6;
constexpr float kMinVariance = 1e-6f;

struct ClassRange {
  std::int64_t first;
  int count;
};

void for_each_feature(const Features& features, Index row, auto visit) {
  std::int64_t first_feature = 0;
  for (const SparseBlock& block : features.sparse) {
    for (const Index column : block.pattern->row(row)) visit(first_feature + column);
    first_feature += block.pattern->columns;
  }
}

// The document frequencies of the sparse features, over the examples that are not left out.
struct Frequencies {
  explicit Frequencies(const SvmProblem& problem) {
    if (problem.ratio_power == 0) return;
    counts.resize(problem.features.sparse_width());
    for (std::size_t at = 0; at < problem.rows.size(); ++at) {
      if (problem.costs[at] == 0) continue;
      for_each_feature(problem.features, problem.rows[at],
                       [&](auto feature) { ++counts[feature]; });
    }
    total = std::accumulate(counts.begin(), counts.end(), 0.0);
    const Index largest = counts.empty() ? 0 : std::ranges::max(counts);
    for (Index count = 0; count <= largest; ++count) log1p.push_back(float(std::log1p(count)));
  }

  std::vector<Index> counts;
  double total = 0;
  std::vector<float> log1p;  // of every count
};

template <int kLanes>
TEXTGRAPH_INLINE inline Buffer<Lanes<kLanes>> prior_variances(const SvmProblem& problem,
                                                              const Frequencies& frequencies,
                                                              ClassRange classes) {
  // It holds each class's document frequencies first, and their ratios afterwards.
  Buffer<Lanes<kLanes>> table(frequencies.counts.size());
  if (table.empty()) return table;
  std::ranges::fill(table, Lanes<kLanes>{});
  std::array<double, kLanes> class_totals{};
  for (std::size_t at = 0; at < problem.rows.size(); ++at) {
    for (int lane = 0; lane < classes.count && problem.costs[at] != 0; ++lane) {
      if (!problem.targets.row(at)[classes.first + lane]) continue;
      for_each_feature(problem.features, problem.rows[at], [&](auto feature) {
        ++table[feature][lane];
        ++class_totals[lane];
      });
    }
  }

  Lanes<kLanes> offsets, scales;
  const double smoothing = double(table.size());
  for (int lane = 0; lane < kLanes; ++lane) {
    const double inside = class_totals[lane];
    offsets[lane] =
        float(std::log((frequencies.total - inside + smoothing) / (inside + smoothing)));
  }
  std::array<double, kLanes> sums{};
  const bool is_squared = problem.ratio_power == 2;
  for (std::size_t feature = 0; feature < table.size(); ++feature) {
    const Index count = frequencies.counts[feature];
    Lanes<kLanes> ratios;
    for (int lane = 0; lane < kLanes; ++lane) {
      const Index inside = std::min(Index(table[feature][lane]), count);
      ratios[lane] = frequencies.log1p[inside] - frequencies.log1p[count - inside];
    }
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) {
      const float size = std::abs(ratios[lane] + offsets[lane]);
      ratios[lane] = (is_squared ? size * size : size) + kMinVariance;
      sums[lane] += ratios[lane] * float(count);
    }
    table[feature] = ratios;
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    scales[lane] = float((frequencies.total + 1) / (sums[lane] + 1));
  }
  for (Lanes<kLanes>& variances : table) {
#pragma omp simd
    for (int lane = 0; lane < kLanes; ++lane) variances[lane] *= scales[lane];
  }
  return table;
}

// Dual coordinate descent for up to kLanes classes at once.
template <int kBytes, int kLanes>
class Solver {
 public:
  TEXTGRAPH_INLINE Solver(const SvmProblem& problem, const Frequencies& frequencies,
                          ClassRange classes)
      : problem_(problem),
        classes_(classes),
        sparse_(problem.features, prior_variances<kLanes>(problem, frequencies, classes)),
        dense_(problem.features, classes.count) {
    for (int lane = 0; lane < kLanes; ++lane) {
      const bool is_used = lane < classes.count;
      positive_diagonals_[lane] = is_used ? 1 / problem.positive_scales[classes.first + lane] : 1;
    }
  }

  // Returns whether it is a warm start.
  TEXTGRAPH_INLINE bool start_from(Dense<float> duals) {
    bool is_warm = false;
    examples_.reserve(problem_.rows.size());
    states_.reserve(problem_.rows.size());
    for (std::size_t at = 0; at < problem_.rows.size(); ++at) {
      if (problem_.costs[at] == 0) continue;
      Example example{Index(at), problem_.rows[at], 0.5f / problem_.costs[at]};
      DualState& state = states_.emplace_back();
      std::copy_n(duals.row(at) + classes_.first, classes_.count, state.alphas.data());
      const bool* const targets = problem_.targets.row(at) + classes_.first;
      for (int lane = 0; lane < classes_.count; ++lane) {
        example.positive |= LaneMask(targets[lane]) << lane;
      }
      Lanes<kLanes> steps;
      LaneMask changed = 0;
#pragma omp simd reduction(| : changed)
      for (int lane = 0; lane < kLanes; ++lane) {
        const float alpha = state.alphas[lane];
        changed |= alpha != 0 ? kBits[lane] : 0;
        steps[lane] = example.positive & kBits[lane] ? alpha : -alpha;
        alpha_sums_[lane] += alpha;
      }
      examples_.push_back(example);
      if (!changed) continue;
      dense_.load(example.row);
      add(example.row, steps, changed);
      is_warm = true;
    }
    return is_warm;
  }

  TEXTGRAPH_INLINE void solve(bool is_warm) {
    Random random(problem_.seed + classes_.first);
    LaneMask unfinished = (LaneMask{1} << classes_.count) - 1;
    std::vector<Index> order;
    // The first epoch from zero meets many examples before their rivals, so a full one follows it.
    for (int epoch = is_warm ? 0 : -1; unfinished && epoch < kMaxEpochs; ++epoch) {
      const bool is_full = epoch < 0 || epoch % kEpochsBetweenFullOnes == 0;
      order.resize(examples_.size());
      std::size_t count = 0;
      for (Index at = 0; at < std::ssize(examples_); ++at) {
        LaneMask& active = examples_[at].active;
        active = is_full ? unfinished : active & unfinished;
        order[count] = at;
        count += active != 0;
      }
      order.resize(count);
      for (std::size_t at = 0; at + 1 < order.size(); ++at) {
        std::swap(order[at], order[at + random.next() % (order.size() - at)]);
      }
      gains_.fill(0);
      for (std::size_t at = 0; at < order.size(); ++at) {
        prefetch(std::span(order).subspan(at));
        update(examples_[order[at]], states_[order[at]]);
      }
      for (int lane = 0; lane < classes_.count; ++lane) {
        // At the optimum, the dual objective is half the sum of the alphas.
        if (gains_[lane] <= problem_.tolerance * alpha_sums_[lane] / 2) {
          unfinished &= ~(LaneMask{1} << lane);
        }
      }
    }
  }

  void store(Dense<float> duals, Dense<float> weights) const {
    for (std::size_t at = 0; at < examples_.size(); ++at) {
      float* const target = duals.row(examples_[at].index) + classes_.first;
      std::copy_n(states_[at].alphas.data(), classes_.count, target);
    }
    const std::int64_t sparse_width = problem_.features.sparse_width();
    for (std::int64_t feature = 0; feature < sparse_width; ++feature) {
      std::copy_n(sparse_[feature].data(), classes_.count, weights.row(feature) + classes_.first);
    }
    for (std::int64_t feature = sparse_width; feature < weights.height; ++feature) {
      for (int lane = 0; lane < classes_.count; ++lane) {
        weights.row(feature)[classes_.first + lane] = dense_.at(lane, feature - sparse_width);
      }
    }
  }

 private:
  struct Example {
    Index index;
    Index row;
    float diagonal;  // D_ii = 1 / 2c, which the squared hinge adds to the dual's diagonal
    LaneMask positive = 0;
    LaneMask active = 0;
  };

  struct DualState {
    Lanes<kLanes> alphas{};
    Lanes<kLanes> norms{};  // Q_ii, or 0 until needed: many never violate a margin
  };

  // An example gives its row, which gives its offsets, which give its entries. Each of them is
  // fetched a step before the next is asked for.
  TEXTGRAPH_INLINE void prefetch(std::span<const Index> upcoming) const {
    if (upcoming.size() <= 4) return;
    __builtin_prefetch(&examples_[upcoming[4]]);
    sparse_.prefetch_offsets(examples_[upcoming[3]].row);
    __builtin_prefetch(&states_[upcoming[2]].alphas);
    __builtin_prefetch(&states_[upcoming[2]].norms);
    sparse_.prefetch_entries(examples_[upcoming[2]].row);
    dense_.prefetch(examples_[upcoming[2]].row);
  }

  TEXTGRAPH_INLINE void update(Example& example, DualState& state) {
    Lanes<kLanes> scores = sparse_.dot(example.row), steps{};
    dense_.load(example.row);
    dense_.add_dots(example.active, scores.data());

    // Free of branches, which would be mispredicted in about every other lane.
    Lanes<kLanes> gradients, diagonals;
    LaneMask violating = 0, shrunk = 0;
#pragma omp simd reduction(| : violating, shrunk)
    for (int lane = 0; lane < kLanes; ++lane) {
      const LaneMask bit = kBits[lane];
      const bool is_positive = example.positive & bit;
      const float alpha = state.alphas[lane];
      diagonals[lane] = example.diagonal * (is_positive ? positive_diagonals_[lane] : 1);
      gradients[lane] = (is_positive ? scores[lane] : -scores[lane]) - 1 + diagonals[lane] * alpha;
      violating |= (alpha > 0 ? bit : 0) | (gradients[lane] < 0 ? bit : 0);
      shrunk |= gradients[lane] > kShrinkingMargin ? bit : 0;
    }
    const LaneMask changed = violating & example.active;
    example.active &= violating | ~shrunk;
    if (!changed) return;

    if (state.norms[0] == 0) {
      const Lanes<kLanes> sparse_norms = sparse_.squared_norm(example.row);
      const float dense_norm = dense_.squared_norm();
      for (int lane = 0; lane < kLanes; ++lane) state.norms[lane] = sparse_norms[lane] + dense_norm;
    }
    for (LaneMask rest = changed; rest; rest &= rest - 1) {
      const int lane = std::countr_zero(rest);
      const float curvature = state.norms[lane] + diagonals[lane];
      const float change = std::max(-gradients[lane] / curvature, -state.alphas[lane]);
      state.alphas[lane] += change;
      alpha_sums_[lane] += change;
      gains_[lane] -= change * (gradients[lane] + curvature * change / 2);
      steps[lane] = example.positive & kBits[lane] ? change : -change;
    }
    add(example.row, steps, changed);
  }

  TEXTGRAPH_INLINE void add(Index row, const Lanes<kLanes>& steps, LaneMask changed) {
    sparse_.add(row, steps);
    for (; changed; changed &= changed - 1) {
      const int lane = std::countr_zero(changed);
      dense_.add(lane, steps[lane]);
    }
  }

  static constexpr std::array<LaneMask, kLanes> kBits = [] {
    std::array<LaneMask, kLanes> bits{};
    for (int lane = 0; lane < kLanes; ++lane) bits[lane] = LaneMask{1} << lane;
    return bits;
  }();

  const SvmProblem& problem_;
  const ClassRange classes_;
  SparseWeights<kBytes, kLanes> sparse_;
  DenseWeights<kBytes> dense_;
  std::vector<Example> examples_;
  Buffer<DualState> states_;  // of each example
  Lanes<kLanes> positive_diagonals_;
  std::array<double, kLanes> alpha_sums_{};
  std::array<double, kLanes> gains_{};  // in the dual objective, over the present epoch
};

// Few classes take few lanes, so that more features' weights fit in the cache.
template <int kBytes, int kLanes = kMaxLanes>
TEXTGRAPH_INLINE inline void solve(const SvmProblem& problem, const Frequencies& frequencies,
                                   ClassRange classes, Dense<float> duals, Dense<float> weights) {
  if constexpr (kLanes > 1) {
    constexpr int kFewer = kLanes > 4 ? kLanes / 2 : 1;
    if (classes.count <= kFewer) {
      return solve<kBytes, kFewer>(problem, frequencies, classes, duals, weights);
    }
  }
  Solver<kBytes, kLanes> solver(problem, frequencies, classes);
  solver.solve(solver.start_from(duals));
  solver.store(duals, weights);
}

void check(const SvmProblem& problem, Dense<float> duals, Dense<float> weights) {
  const Features& features = problem.features;
  const std::int64_t examples = std::ssize(problem.rows), classes = problem.targets.width;
  const auto has_rows = [&](std::int64_t height) {
    return std::ranges::all_of(problem.rows, [=](Index row) { return 0 <= row && row < height; });
  };
  bool fits = problem.targets.height == examples && std::ssize(problem.costs) == examples &&
              std::ssize(problem.positive_scales) == classes && duals.height == examples &&
              duals.width == classes && weights.width == classes &&
              weights.height == features.sparse_width() + features.dense_width() + 1;
  for (const auto& [pattern, values] : features.sparse) {
    fits = fits && values.size() == pattern->indices.size() && has_rows(pattern->rows());
  }
  for (const DenseBlock& block : features.dense) fits = fits && has_rows(block.values.height);
  if (!fits) throw std::invalid_argument("the features, targets and costs do not fit each other");
  if (problem.ratio_power < 0 || problem.ratio_power > 2) {
    throw std::invalid_argument("ratio_power must be 0, 1 or 2");
  }
}

}  // namespace

std::int64_t Features::sparse_width() const {
  std::int64_t width = 0;
  for (const SparseBlock& block : sparse) width += block.pattern->columns;
  return width;
}

std::int64_t Features::dense_width() const {
  std::int64_t width = 0;
  for (const DenseBlock& block : dense) width += block.values.width;
  return width;
}

void fit_svms(const SvmProblem& problem, Dense<float> duals, Dense<float> weights,
              const Execution& execution, Instructions instructions) {
  check(problem, duals, weights);
  check_supported(instructions);
  const Frequencies frequencies(problem);
  const std::int64_t classes = problem.targets.width;
  run_tasks((classes + kMaxLanes - 1) / kMaxLanes, execution, [&](int, std::size_t task) {
    const std::int64_t first = std::int64_t(task) * kMaxLanes;
    const ClassRange range{first, int(std::min<std::int64_t>(kMaxLanes, classes - first))};
    dispatch(instructions, [&](auto vector_bytes) TEXTGRAPH_INLINE {
      solve<decltype(vector_bytes)::value>(problem, frequencies, range, duals, weights);
    });
  });
}

}  // namespace textgraph
