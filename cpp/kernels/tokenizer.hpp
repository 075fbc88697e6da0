#pragma once

#include <string_view>

#include "kernels/csr.hpp"
#include "kernels/text.hpp"
#include "kernels/unicode.hpp"

namespace textgraph {

enum class Tokenization {
  kUnicode,  // words and emoji in any script, and character bigrams where a script has no spaces
  kTextGcn,  // the cleaning of Yao, Mao and Luo (2019), down to the backslashes in their files
  kSgc,      // the cleaning of Wu et al. (2019), which deletes punctuation
};

// This many bytes can be read from the start of any token.
inline constexpr std::size_t kTokenPadding = 16;

// Splits a text into tokens, which last until it splits the next.
// Pieces are found in the original text and folded afterwards, so that their spans are true.
class Tokenizer {
 public:
  struct Span {
    std::size_t start;
    std::size_t end;
  };

  Tokenizer(Tokenization tokenization, std::size_t max_token_length);

  void split(Text text);

  std::size_t size() const { return tokens_.size(); }
  // In UTF-8.
  std::string_view token(std::size_t number) const {
    return {bytes_.data() + tokens_[number].first_byte, tokens_[number].bytes};
  }
  // In code points of the text.
  Span span(std::size_t number) const { return {tokens_[number].start, tokens_[number].end}; }

 private:
  struct Token {
    std::uint32_t first_byte, bytes, start, end;
  };

  void classify(Text text);
  void split_as_unicode(Text text);
  void split_as_textgcn(Text text);
  void split_as_sgc(Text text);
  std::size_t skip_alphanumerics(std::size_t at) const;
  // Each of these adds the tokens of a piece that begins at `start`, and returns its end.
  std::size_t add_word(Text text, std::size_t start);
  std::size_t add_bigrams(Text text, std::size_t start);
  std::size_t add_other(Text text, std::size_t start);

  void add_lowered(std::size_t start, std::size_t end);
  void add_folded(Text text, std::size_t start, std::size_t end, bool is_folded);
  char* room_for(std::size_t bytes);
  void add_written(const char* written_end, std::size_t start, std::size_t end);

  Tokenization tokenization_;
  std::size_t max_token_length_;
  unicode::Folder folder_;
  // A byte for each character, with ASCII in lower case. Tokens spelled otherwise come after.
  Buffer<char> bytes_;
  std::size_t used_bytes_ = 0;
  Buffer<char> is_boundary_;  // 0 for a letter or a digit of ASCII, and else 1
  Buffer<Token> tokens_;
};

}  // namespace textgraph
