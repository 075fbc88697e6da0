// The default model's decision function for new texts: from their characters to their scores.
#pragma once

#include "kernels/ragged.hpp"
#include "kernels/text_features.hpp"

namespace textgraph {

// Features by classes, dense or sparse. It owns nothing.
class WeightTable {
 public:
  explicit WeightTable(Dense<const float> weights) : dense_(weights) {}
  // Row r is shifts[r] + the pattern's row r. There may be no shifts.
  WeightTable(const CsrView& pattern, std::span<const Weight> weights,
              std::span<const Weight> shifts);

  std::int64_t height() const { return dense_.height; }
  std::int64_t width() const { return dense_.width; }

  // result = row × table
  void multiply(std::span<const Entry> row, float* result, Instructions instructions) const;

 private:
  Dense<const float> dense_;  // only its shape, if the table is sparse
  const CsrView* pattern_ = nullptr;
  std::span<const Weight> weights_;
  std::span<const Weight> shifts_;
};

struct LinearTerm {
  View view;
  WeightTable weights;
};

// Two steps of label propagation: from a text to its features, and on to the graph's documents.
struct PropagationTerm {
  View view;
  WeightTable label_sums;
  std::span<const float> degrees;
  std::span<const float> mean;  // of the labels
  float smoothing;              // is added to each degree
};

struct ReadTexts {
  Ragged words;                 // as ids in the vocabulary
  std::vector<Offset> unknown;  // each text's tokens that are neither there nor stop words
};

class TextScorer {
 public:
  // Throws std::invalid_argument unless all the shapes fit, so no text can index outside them.
  TextScorer(FeatureSpace space, std::int64_t classes, std::vector<LinearTerm> linear,
             std::vector<PropagationTerm> propagations);

  std::int64_t classes() const { return classes_; }

  // Writes the sum of the terms. A text's scores do not depend on the others, or on the threads.
  ReadTexts score(std::span<const Text> texts, Dense<float> scores, int threads) const;

 private:
  class Worker;

  FeatureSpace space_;
  std::int64_t classes_;
  std::vector<LinearTerm> linear_;
  std::vector<PropagationTerm> propagations_;
};

}  // namespace textgraph
