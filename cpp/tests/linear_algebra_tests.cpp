#include <algorithm>
#include <memory>

#include "kernels/spmm.hpp"
#include "kernels/svm.hpp"
#include "tests/testing.hpp"

void spmm_equals_the_naive_loop() {
  const RaggedArray sparse = random_documents(6, 90, 7000);
  const CsrView pattern = sparse.view();
  std::vector<Weight> weights(pattern.indices.size());
  std::ranges::generate(weights, [at = 0]() mutable { return float(at++ % 5); });
  for (const int width : {1, 16, 37, 80, 131}) {
    std::vector<float> dense(pattern.columns * width), expected(pattern.rows() * width);
    std::ranges::generate(dense, [at = 0]() mutable { return float(at++ % 7); });
    for (Index row = 0; row < pattern.rows(); ++row) {
      for (Offset at = pattern.offsets[row]; at < pattern.offsets[row + 1]; ++at) {
        for (int k = 0; k < width; ++k) {
          expected[row * width + k] += weights[at] * dense[pattern.indices[at] * width + k];
        }
      }
    }
    for (int instructions = 0; instructions <= int(widest_instructions()); ++instructions) {
      std::vector<float> result(expected.size(), -1);
      spmm(pattern, weights, {dense.data(), pattern.columns, width},
           {result.data(), pattern.rows(), width}, 3, Instructions(instructions));
      EXPECT(result == expected);
      std::ranges::fill(result, -1);
      spmm(TiledMatrix(pattern, weights, 3), {dense.data(), pattern.columns, width},
           {result.data(), pattern.rows(), width}, 3, Instructions(instructions));
      EXPECT(result == expected);
    }
  }
  EXPECT(throws<std::invalid_argument>(
      [&] { spmm(pattern, weights, {nullptr, 1, 0}, {}, 1, Instructions::kPortable); }));
}

void svm_separates_two_documents_and_ignores_zero_cost() {
  using Floats = std::vector<float>;
  const RaggedArray pattern{{0, 1, 2}, {0, 1, 2, 3}, 3};
  const CsrView corpus = pattern.view();
  const Floats ones(3, 1), dense{1, -1, 5};
  const std::vector<Index> rows{0, 1, 2};
  const Floats costs{100, 100, 0};
  for (const int classes : {1, 3, 7, 19}) {
    // Every class has the first document and no other.
    const auto targets = std::make_unique<bool[]>(3 * classes);
    std::fill_n(targets.get(), classes, true);
    const Floats scales(classes, 1);
    const Features features{{{&corpus, ones}}, {{{dense.data(), 3, 1}, 1}}};
    const SvmProblem problem{features, rows, {targets.get(), 3, classes}, costs, scales, 1,
                             1e-6f,    0};
    Floats duals(3 * classes), weights(5 * classes);
    fit_svms(problem, {duals.data(), 3, classes}, {weights.data(), 5, classes}, {2},
             widest_instructions());
    const auto weight = [&](int feature) { return weights[(feature + 1) * classes - 1]; };
    EXPECT(std::abs(weight(0) + weight(3) + weight(4) - 1) < 0.05);
    EXPECT(std::abs(weight(1) - weight(3) + weight(4) + 1) < 0.05);
    EXPECT(weight(2) == 0);
    EXPECT(throws<std::invalid_argument>([&] {
      fit_svms(problem, {duals.data(), 2, classes}, {weights.data(), 5, classes}, {},
               Instructions::kPortable);
    }));
  }
}
