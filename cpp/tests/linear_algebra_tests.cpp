#include <algorithm>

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
  const Features features{corpus, ones, {dense.data(), 3, 1}};
  const Floats coefficients = fit_svm(features, ones, Floats{100, -100, 0}, 0);
  EXPECT(std::abs(coefficients[0] + coefficients[3] + coefficients[4] - 1) < 0.05);
  EXPECT(std::abs(coefficients[1] - coefficients[3] + coefficients[4] + 1) < 0.05);
  EXPECT(coefficients[2] == 0);
  EXPECT(throws<std::invalid_argument>([&] { fit_svm(features, ones, Floats{1}, 0); }));
}
