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

// Turns documents into word ids. A word's id is its place in the order of first use.
class WordNumberer {
 public:
  WordNumberer(Splitting splitting, std::size_t longest_token);

  void add_text(std::string_view text);
  // A document that was split elsewhere.
  void add_tokens(std::span<const std::string> tokens);

  Index words() const { return Index(starts_.size() - 1); }
  std::string_view word(Index id) const {
    return std::string_view(spellings_).substr(starts_[id], starts_[id + 1] - starts_[id]);
  }

  std::vector<Index> ids;
  std::vector<Offset> offsets{0};

 private:
  struct Slot {
    std::uint32_t hash = 0;
    Index id = -1;
  };

  void split_words(std::string_view text);
  void split_as_textgcn(std::string_view text);
  void add_lowered(std::string_view token);
  void add(std::string_view token);
  void grow();

  Splitting splitting_;
  std::string lowered_;
  std::string spellings_;
  std::vector<std::size_t> starts_{0};
  // Open addressing: std::unordered_map would miss the cache twice more for each token.
  std::vector<Slot> slots_;
};

}  // namespace textgraph
