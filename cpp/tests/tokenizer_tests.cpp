#include <algorithm>

#include "kernels/tokenizer.hpp"
#include "kernels/vocabulary.hpp"
#include "tests/testing.hpp"

void texts_become_ids_in_the_order_of_first_use() {
  Tokenizer words(Tokenization::kWords, 5);
  words.add_text("It's it's' \xc3 LONGEST longer'");
  words.add_text("");
  for (int round = 0; round < 2; ++round) {
    for (int number = 0; number < 500; ++number) words.add_text(std::to_string(number));
  }
  EXPECT(words.words() == 502 && words.word(0) == "it's" && words.word(1) == "longe");
  EXPECT(words.offsets[1] == 4 && words.offsets[2] == 4 && words.ids.back() == 501);

  Tokenizer cleaned(Tokenization::kTextGcn, 80);
  cleaned.add_text("Don't? do n");
  EXPECT(std::ranges::equal(cleaned.ids, std::vector{0, 1, 2, 0, 3}) && cleaned.word(2) == "\\?");

  Tokenizer marked(Tokenization::kWords, 80);
  marked.add_text("x \xffX Y\xff \xffx\xff \xffunclosed");
  EXPECT(std::ranges::equal(marked.ids, std::vector{0, 1, 0, 2}) && marked.word(1) == "X Y");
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
