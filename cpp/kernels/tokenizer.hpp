#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/csr.hpp"

namespace textgraph {

// Both lower-case ASCII, and treat any other byte as a space.
enum class Tokenization {
  kWords,    // letters and digits, with apostrophes between them
  kTextGcn,  // the cleaning of Yao, Mao and Luo (2019)
};

// Under kWords, a pair of these encloses a token that was already split. It is not valid UTF-8.
inline constexpr char kVerbatim = '\xff';

// Tokenises documents and builds their vocabulary. Ids follow the order of first occurrence.
class Tokenizer {
 public:
  Tokenizer(Tokenization tokenization, std::size_t max_token_length);

  void add_text(std::string_view text);

  Index words() const { return Index(starts_.size() - 1); }
  std::string_view word(Index id) const {
    return std::string_view(characters_).substr(starts_[id], starts_[id + 1] - starts_[id]);
  }

  Buffer<Index> ids;
  std::vector<Offset> offsets{0};

 private:
  // Most words fit in `prefix`, and are found without a string comparison.
  struct Slot {
    std::uint64_t prefix = 0;
    std::uint32_t tag = 0;  // a short word's length, or else a hash
    Index id = -1;
  };

  // A token that waits for its slot to reach the cache.
  struct Pending {
    std::string_view token;
    std::uint64_t prefix;
    std::uint32_t tag;
  };

  void split_words(std::string_view text);
  void split_as_textgcn(std::string_view text);
  std::size_t skip_alphanumerics(std::size_t at) const;
  void add_lowered(std::size_t start, std::size_t end);
  void add(std::string_view token, std::uint64_t prefix);
  void number_pending();
  Index id_of(const Pending& pending);
  std::size_t home_slot(std::uint64_t prefix, std::uint32_t tag) const;
  void rehash();

  Tokenization tokenization_;
  std::size_t max_token_length_;
  // Both are padded, so that eight bytes can be read from any place in the text.
  Buffer<char> lowered_;
  Buffer<char> is_boundary_;  // 0 for a letter or a digit, and else 1
  std::array<Pending, 64> pending_;
  std::size_t pending_count_ = 0;
  std::string characters_;
  std::vector<std::size_t> starts_{0};
  // Open addressing: std::unordered_map would miss the cache twice more for each token.
  Buffer<Slot> slots_;
};

}  // namespace textgraph
