#include "kernels/text_features.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "kernels/spmm.hpp"
#include "kernels/vocabulary.hpp"

namespace textgraph {
namespace {

// A shorter sum of word vectors has no direction, and counts as zero.
constexpr float kLeastVectorLength = 1e-4f;

}  // namespace

WordReader::WordReader(Tokenization tokenization, std::size_t max_token_length,
                       std::span<const Text> spellings, std::span<const Index> in_vocabulary,
                       std::span<const Index> to_model)
    : tokenizer(tokenization, max_token_length), meanings{{kUnknownWord, kUnknownWord}} {
  if (in_vocabulary.size() != spellings.size() || to_model.size() != spellings.size()) {
    throw std::invalid_argument("each word needs its two ids");
  }
  for (std::size_t at = 0; at < spellings.size(); ++at) {
    const Index id = lexicon.add(unicode::to_utf8(spellings[at]));
    meanings.resize(lexicon.size() + 1);
    meanings[id + 1] = {in_vocabulary[at], to_model[at]};
  }
}

void FeatureSpace::check() const {
  if (!reader || !pairs.index || !characters.index || !of_unknown_words.index) {
    throw std::invalid_argument("the words and each kind of n-gram need an index");
  }
  const std::int64_t words = std::ssize(word_idf);
  const bool has_idf = std::ranges::all_of(reader->meanings, [&](WordReader::Meaning each) {
    return each.in_vocabulary < words && each.to_model < words;
  });
  if (!has_idf || (bm25 && std::ssize(bm25->idf) != words) ||
      std::ssize(pair_idf) != pairs.index->size() || rare_pair_idf.size() != pair_idf.size() ||
      std::ssize(character_idf) != characters.index->size()) {
    throw std::invalid_argument("idf must have a value for each term");
  }
  if (word_vectors.height > words || (word_vectors.width && !word_vectors.height)) {
    throw std::invalid_argument("the word vectors do not fit the words");
  }
}

std::int64_t FeatureSpace::features(View view) const {
  switch (view) {
    case View::kWords:
    case View::kOpening:
      return std::ssize(word_idf);
    case View::kPairs:
    case View::kRarePairs:
      return pairs.index->size();
    case View::kCharacters:
      return characters.index->size();
    case View::kUnknownWords:
      return of_unknown_words.index->size();
    case View::kEmbeddedWords:
    case View::kEmbeddedOpening:
      return word_vectors.width;
    case View::kLinkedWords:
    case View::kLinkedOpening:
      return word_vectors.height;
  }
  throw std::invalid_argument("there is no such view");
}

TextViews::TextViews(const FeatureSpace& space)
    : space_(space), tokenizer_(space.reader->tokenizer) {}

Offset TextViews::read(Text text, Buffer<Index>& ids) {
  text_ = text;
  is_computed_ = {};
  if (unknown_words_.size()) unknown_words_.clear();
  unknown_tokens_.clear();
  tokenizer_.split(text);
  found_.clear();
  space_.reader->lexicon.find_all(tokenizer_, found_);

  std::size_t in_vocabulary = ids.size(), to_model = 0;
  ids.resize(ids.size() + found_.size());
  words_.resize(found_.size());
  Offset unknown = 0;
  for (std::size_t at = 0; at < found_.size(); ++at) {
    const WordReader::Meaning meaning = space_.reader->meanings[found_[at] + 1];
    ids[in_vocabulary] = meaning.in_vocabulary;
    in_vocabulary += meaning.in_vocabulary >= 0;
    unknown += meaning.in_vocabulary == kUnknownWord;
    words_[to_model] = meaning.to_model;
    to_model += meaning.to_model >= 0;
    if (meaning.to_model == kUnknownWord) {
      unknown_tokens_.push_back(unknown_words_.add(tokenizer_, at));
    }
  }
  ids.resize(in_vocabulary);
  words_.resize(to_model);
  return unknown;
}

std::span<const Entry> TextViews::operator[](View view) {
  if (!is_computed_[std::size_t(view)]) compute(view);
  return rows_[std::size_t(view)];
}

Buffer<Entry>& TextViews::fresh_row(View view) {
  is_computed_[std::size_t(view)] = true;
  rows_[std::size_t(view)].clear();
  return rows_[std::size_t(view)];
}

void TextViews::compute(View view) {
  switch (view) {
    case View::kWords:
      return compute_words();
    case View::kOpening:
      weigh_row(counter_.by_position(words_, space_.opening_weights), space_.word_idf, 0,
                fresh_row(view));
      return;
    case View::kPairs:
    case View::kRarePairs:
      return compute_pairs();
    case View::kCharacters:
      points_.clear();
      unicode::append_normalized(text_, points_);
      found_.clear();
      space_.characters.index->find_ngrams(points_, kCodePoints, space_.characters.range, false,
                                           found_);
      weigh_row(counter_.sublinear(found_), space_.character_idf, 0, fresh_row(view));
      return;
    case View::kUnknownWords:
      return compute_unknown_words();
    case View::kEmbeddedWords:
    case View::kLinkedWords:
      return compute_from_vectors(View::kWords, view);
    case View::kEmbeddedOpening:
    case View::kLinkedOpening:
      return compute_from_vectors(View::kOpening, view);
  }
}

void TextViews::compute_words() {
  Buffer<Entry>& row = fresh_row(View::kWords);
  word_squares_ = weigh_row(counter_.sublinear(words_), space_.word_idf, 0, row);
  if (!space_.bm25) return;
  row.clear();
  double squares = 0;
  for (const auto [word, count] : counter_.count(words_)) {
    const double weight =
        space_.bm25->idf[word] * term_weight(count, double(words_.size()), space_.bm25->options);
    if (weight != 0) row.push_back({word, Weight(weight)});
    squares += weight * weight;
  }
  for (Entry& entry : row) entry.weight /= Weight(std::sqrt(squares));
}

void TextViews::compute_pairs() {
  found_.clear();
  const auto base = Index(space_.word_idf.size());
  space_.pairs.index->find_ngrams(words_, base, space_.pairs.range, false, found_);
  const std::span<const Entry> frequencies = counter_.sublinear(found_);
  weigh_row(frequencies, space_.pair_idf, 0, fresh_row(View::kPairs));
  weigh_row(frequencies, space_.rare_pair_idf, 0, fresh_row(View::kRarePairs));
}

// An unknown word's TF-IDF among all the text's words is shared among its n-grams.
void TextViews::compute_unknown_words() {
  Buffer<Entry>& row = fresh_row(View::kUnknownWords);
  if (unknown_tokens_.empty()) return;
  (*this)[View::kWords];
  floats_.assign(unknown_words_.size(), space_.unknown_idf);
  weigh_row(counter_.sublinear(unknown_tokens_), floats_, word_squares_, entries_);
  const auto [index, range] = space_.of_unknown_words;
  for (const auto [word, weight] : entries_) {
    unicode::from_utf8(unknown_words_.word(word), spelling_);
    points_.clear();
    append_padded(std::u32string_view(spelling_), points_);
    found_.clear();
    index->find_ngrams(points_, kCodePoints, range, false, found_);
    const Weight share = weight / Weight(std::max<std::size_t>(range.count(points_.size()), 1));
    for (const Index ngram : found_) row.push_back({ngram, share});
  }
}

// An embedded view is the unit sum of the source's word vectors, and a linked one what gives that.
void TextViews::compute_from_vectors(View source, View view) {
  const Dense<const float> vectors = space_.word_vectors;
  const std::span<const Entry> words = (*this)[source];
  Buffer<Entry>& row = fresh_row(view);
  row.resize(words.size());
  std::size_t kept = 0;
  for (const Entry entry : words) {
    row[kept] = entry;
    kept += entry.column < vectors.height;
  }
  row.resize(kept);
  floats_.resize(vectors.width);
  multiply_row(row, vectors, floats_.data(), instructions_);
  float squares = 0;
  dispatch(instructions_, [&](auto) TEXTGRAPH_INLINE {
    squares = dot(floats_.data(), floats_.data(), vectors.width);
  });
  const float length = std::sqrt(squares), scale = length > kLeastVectorLength ? 1 / length : 0;
  if (view == View::kEmbeddedWords || view == View::kEmbeddedOpening) {
    row.resize(vectors.width);
    for (Index k = 0; k < vectors.width; ++k) row[k] = {k, floats_[k]};
  }
  for (Entry& entry : row) entry.weight *= scale;
}

}  // namespace textgraph
