#include "kernels/numbering.hpp"
#include "tests/testing.hpp"

void texts_become_ids_in_the_order_of_first_use() {
  WordNumberer words(Splitting::kWords, 5);
  words.add_text("It's it's' \xff LONGEST longer'");
  words.add_text("");
  for (int round = 0; round < 2; ++round) {
    for (int number = 0; number < 500; ++number) words.add_text(std::to_string(number));
  }
  EXPECT(words.words() == 502 && words.word(0) == "it's" && words.word(1) == "longe");
  EXPECT(words.offsets[1] == 4 && words.offsets[2] == 4 && words.ids.back() == 501);

  WordNumberer cleaned(Splitting::kTextGcn, 80);
  cleaned.add_text("Don't? do n");
  EXPECT(cleaned.ids == std::vector<Index>({0, 1, 2, 0, 3}) && cleaned.word(2) == "\\?");
}
