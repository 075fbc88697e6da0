#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/csr.hpp"

namespace textgraph {

// Both read ASCII, in lower case, and take any other byte for a space.
enum class Splitting {
  kWords,    // letters and digits, with apostrophes between them
  kTextGcn,  // the cleaning of Yao, Mao and Luo (2019)
};

// Under kWords, a pair of these encloses a token that was split elsewhere. UTF-8 never has it.
inline constexpr char kVerbatim = '\xff';

// Turns documents into word ids. A word's id is its place in the order of first use.
class WordNumberer {
 public:
  WordNumberer(Splitting splitting, std::size_t longest_token);

  void add_text(std::string_view text);

  Index words() const { return Index(starts_.size() - 1); }
  std::string_view word(Index id) const {
    return std::string_view(spellings_).substr(starts_[id], starts_[id + 1] - starts_[id]);
  }

  Buffer<Index> ids;
  std::vector<Offset> offsets{0};

 private:
  // Most words fit in `head`, and are found without a look at their spelling.
  struct Slot {
    std::uint64_t head = 0;
    std::uint32_t tag = 0;  // a short word's length, or else a hash
    Index id = -1;
  };

  void split_words(std::string_view text);
  void split_as_textgcn(std::string_view text);
  void add_lowered(std::size_t start, std::size_t end);
  void add(std::string_view token, std::uint64_t head);
  std::size_t first_place(const Slot& slot) const;
  void grow();

  Splitting splitting_;
  std::size_t longest_token_;
  std::string lowered_;  // the text, and zeros after it so that a head can always be read
  std::string spellings_;
  std::vector<std::size_t> starts_{0};
  // Open addressing: std::unordered_map would miss the cache twice more for each token.
  std::vector<Slot> slots_;
};

}  // namespace textgraph
