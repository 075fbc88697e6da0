#include <algorithm>

#include "kernels/lexicon.hpp"
#include "kernels/text_scorer.hpp"
#include "kernels/vocabulary.hpp"
#include "tests/testing.hpp"

namespace {

// The tokens, each followed by a space.
std::string tokens_of(std::u32string_view text, Tokenization tokenization = Tokenization::kUnicode,
                      std::size_t max_length = 80) {
  Tokenizer tokenizer(tokenization, max_length);
  tokenizer.split(text);
  std::string joined;
  for (std::size_t at = 0; at < tokenizer.size(); ++at) joined.append(tokenizer.token(at)) += ' ';
  return joined;
}

}  // namespace

void texts_in_any_script_are_split_and_folded() {
  EXPECT(tokens_of(U"It's it’s' LONGEST", Tokenization::kUnicode, 5) == "it's it's longe ");
  EXPECT(tokens_of(U"Cafe\u0301 Straße ﬁne hy\u00adphen") == "café strasse fine hyphen ");
  EXPECT(tokens_of(U"房间很好。好 \u1112\u1161\u11ab글") == "房间 间很 很好 好 한글 ");
  EXPECT(tokens_of(U"so👍🏽🇫🇷🇩 ⟦Via=e-mail⟧ ⟦a=") == "so 👍🏽 🇫🇷 🇩 via=e-mail a ");
  EXPECT(tokens_of(U"Don't? café", Tokenization::kTextGcn) == "do n't \\? caf ");
  EXPECT(tokens_of(U"(j.doe@Uni.edu) -- é", Tokenization::kSgc) == "jdoeuniedu ");
  EXPECT(tokens_of(U"").empty() && tokens_of(std::u32string(3, char32_t(-1))).empty());

  Buffer<Index> points;
  unicode::append_normalized(std::u32string_view(U"\t한  É"), points);
  const std::u32string_view expected = U" \u1112\u1161\u11ab e\u0301 ";
  EXPECT(std::u32string(points.begin(), points.end()) == expected);
}

void words_get_ids_in_the_order_of_first_use() {
  Tokenizer tokenizer(Tokenization::kUnicode, 80);
  std::string text;
  // Their lengths lie on both sides of what a slot can hold.
  for (int at = 0; at < 500; ++at) text += std::string(at % 20, 'x') + std::to_string(at) + ' ';
  tokenizer.split(std::string_view(text));
  Lexicon lexicon;
  Buffer<Index> ids;
  lexicon.find_all(tokenizer, ids);
  lexicon.add_all(tokenizer, ids);
  lexicon.find_all(tokenizer, ids);
  for (Index id = 0; id < 500; ++id) {
    EXPECT(ids[id] == Lexicon::kAbsent && ids[500 + id] == id && ids[1000 + id] == id);
    EXPECT(lexicon.word(id) == tokenizer.token(id) && lexicon.add(tokenizer.token(id)) == id);
  }
}

void texts_are_scored_by_their_words_and_pairs() {
  const std::vector<Text> spellings{std::string_view("good"), std::string_view("film"),
                                    std::string_view("the")};
  const std::vector<Index> ids{0, 1, kStopWord};
  const WordReader reader(Tokenization::kUnicode, 80, spellings, ids, ids);
  const KeyIndex pairs(std::vector<NgramKey>{0 * 2 + 1}), none({});
  const std::vector<float> word_idf{3, 4}, pair_idf{1};
  const FeatureSpace space{&reader,
                           word_idf,
                           {},
                           std::nullopt,
                           {&pairs, {2, 2}},
                           pair_idf,
                           pair_idf,
                           {&none, {1, 1}},
                           {},
                           {&none, {1, 1}},
                           1,
                           {nullptr, 0, 0}};
  const float of_words[] = {1, 0, 0, 1};
  const RaggedArray pattern{{1}, {0, 1}, 2};
  const CsrView of_pairs = pattern.view();
  const std::vector<Weight> weights{10}, shifts{100};
  const WeightTable words(Dense<const float>{of_words, 2, 2}), sparse(of_pairs, weights, shifts);
  const TextScorer scorer(space, 2, {{View::kWords, words}, {View::kPairs, sparse}}, {});

  const std::vector<Text> texts(2000, std::string_view("Good, the odd film"));
  std::vector<float> scores(2 * texts.size());
  const ReadTexts read = scorer.score(texts, {scores.data(), std::ssize(texts), 2}, 3);
  for (std::size_t row = 0; row < texts.size(); ++row) {
    EXPECT(std::abs(scores[2 * row] - 100.6) < 1e-4 &&
           std::abs(scores[2 * row + 1] - 110.8) < 1e-4);
    EXPECT(read.unknown[row] == 1 && read.words.ids[2 * row + 1] == 1);
  }
  EXPECT(throws<std::invalid_argument>([&] { TextScorer(space, 2, {{View::kPairs, words}}, {}); }));
  FeatureSpace lacking = space;
  lacking.word_idf = pair_idf;
  EXPECT(throws<std::invalid_argument>([&] { TextScorer(lacking, 2, {}, {}); }));
}

void words_are_counted_and_dropped() {
  const RaggedArray documents{{0, 1, 2, 1, 2, 2}, {0, 4, 4, 6}, 3};
  const bool mask[] = {true, true, false};
  EXPECT(count_words(documents.view(), mask) == std::vector<Offset>({1, 2, 1}));

  const Remapped kept = remap_ids(documents.view(), std::vector{kStopWord, kUnknownWord, 0});
  EXPECT(std::ranges::equal(kept.tokens, std::vector{0, 0, 0}));
  EXPECT(kept.offsets == std::vector<Offset>({0, 1, 1, 3}));
  EXPECT(kept.unknown == std::vector<Offset>({2, 0, 0}));
}
