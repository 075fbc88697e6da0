#include <algorithm>

#include "kernels/product.hpp"
#include "kernels/svm.hpp"
#include "tests/testing.hpp"

void every_product_equals_the_plain_loop() {
  const Documents sparse = random_documents(6, 90, 7000);
  const Corpus rows = sparse.view();
  std::vector<Weight> weights(rows.tokens.size());
  std::ranges::generate(weights, [at = 0]() mutable { return float(at++ % 5); });
  for (const int width : {1, 16, 37, 80, 131}) {
    std::vector<float> dense(rows.words * width), expected(rows.documents() * width);
    std::ranges::generate(dense, [at = 0]() mutable { return float(at++ % 7); });
    for (Index row = 0; row < rows.documents(); ++row) {
      for (Offset at = rows.offsets[row]; at < rows.offsets[row + 1]; ++at) {
        for (int k = 0; k < width; ++k) {
          expected[row * width + k] += weights[at] * dense[rows.tokens[at] * width + k];
        }
      }
    }
    for (int instructions = 0; instructions <= int(widest_instructions()); ++instructions) {
      std::vector<float> result(expected.size(), -1);
      multiply(rows, weights, {dense.data(), rows.words, width},
               {result.data(), rows.documents(), width}, 3, Instructions(instructions));
      EXPECT(result == expected);
      std::ranges::fill(result, -1);
      multiply(TiledMatrix(rows, weights, 3), {dense.data(), rows.words, width},
               {result.data(), rows.documents(), width}, 3, Instructions(instructions));
      EXPECT(result == expected);
    }
  }
  EXPECT(throws<std::invalid_argument>(
      [&] { multiply(rows, weights, {nullptr, 1, 0}, {}, 1, Instructions::kPortable); }));
}

void svm_parts_two_documents_and_ignores_a_third() {
  using Floats = std::vector<float>;
  const Documents rows{{0, 1, 2}, {0, 1, 2, 3}, 3};
  const Corpus corpus = rows.view();
  const Floats ones(3, 1), dense{1, -1, 5};
  const Features features{corpus, ones, {dense.data(), 3, 1}};
  const Floats plane = fit_svm(features, ones, Floats{100, -100, 0}, 0);
  EXPECT(std::abs(plane[0] + plane[3] + plane[4] - 1) < 0.05);
  EXPECT(std::abs(plane[1] - plane[3] + plane[4] + 1) < 0.05);
  EXPECT(plane[2] == 0);
  EXPECT(throws<std::invalid_argument>([&] { fit_svm(features, ones, Floats{1}, 0); }));
}
