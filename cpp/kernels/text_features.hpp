// The default model's views of a new text. features/views.py has the same for a corpus, as
// matrices, from the same kernels.
#pragma once

#include <array>
#include <optional>

#include "kernels/dense.hpp"
#include "kernels/document_edges.hpp"
#include "kernels/lexicon.hpp"
#include "kernels/ngrams.hpp"
#include "kernels/tf_idf.hpp"

namespace textgraph {

enum class View {
  kWords,
  kOpening,
  kPairs,
  kRarePairs,
  kCharacters,
  kUnknownWords,
  kEmbeddedWords,
  kEmbeddedOpening,
  kLinkedWords,
  kLinkedOpening,
};
inline constexpr std::size_t kViews = std::size_t(View::kLinkedOpening) + 1;

// How texts are split, and what their words stand for.
class WordReader {
 public:
  // A word's id, kUnknownWord or kStopWord.
  struct Meaning {
    Index in_vocabulary;
    Index to_model;  // a model may take a rare word for unknown
  };

  WordReader(Tokenization tokenization, std::size_t max_token_length,
             std::span<const Text> spellings, std::span<const Index> in_vocabulary,
             std::span<const Index> to_model);

  Tokenizer tokenizer;
  Lexicon lexicon;
  std::vector<Meaning> meanings;  // by the lexicon's id + 1, so that kAbsent has one
};

struct Ngrams {
  const KeyIndex* index;
  NgramRange range;
};

struct Bm25 {
  std::span<const double> idf;
  DocumentEdgeOptions options;
};

// All that the views depend on. It owns nothing.
struct FeatureSpace {
  const WordReader* reader;
  std::span<const float> word_idf;
  std::span<const float> opening_weights;
  std::optional<Bm25> bm25;  // weighs the view of words in place of TF-IDF
  Ngrams pairs;
  std::span<const float> pair_idf;
  std::span<const float> rare_pair_idf;
  Ngrams characters;
  std::span<const float> character_idf;
  Ngrams of_unknown_words;
  float unknown_idf;
  Dense<const float> word_vectors;  // of the first words

  // Throws std::invalid_argument unless the parts fit each other.
  void check() const;
  std::int64_t features(View view) const;
};

// Reads one text after another. A view is computed when it is first asked for.
class TextViews {
 public:
  explicit TextViews(const FeatureSpace& space);

  // Appends the ids of the text's words in the vocabulary, and returns how many are unknown to it.
  Offset read(Text text, Buffer<Index>& ids);

  // A column may have several entries, which add up.
  std::span<const Entry> operator[](View view);

 private:
  void compute(View view);
  void compute_words();
  void compute_pairs();
  void compute_unknown_words();
  void compute_from_vectors(View source, View view);
  Buffer<Entry>& fresh_row(View view);

  const FeatureSpace& space_;
  Instructions instructions_ = widest_instructions();
  Text text_ = std::string_view();
  Tokenizer tokenizer_;
  Buffer<Index> words_;
  Lexicon unknown_words_;
  Buffer<Index> unknown_tokens_;  // as ids of `unknown_words_`
  double word_squares_ = 0;
  std::array<Buffer<Entry>, kViews> rows_;
  std::array<bool, kViews> is_computed_{};

  // Scratch space
  TermCounter counter_;
  Buffer<Index> found_, points_;
  Buffer<Entry> entries_;
  std::vector<float> floats_;
  std::u32string spelling_;
};

}  // namespace textgraph
