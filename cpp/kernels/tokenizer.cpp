#include "kernels/tokenizer.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <limits>
#include <stdexcept>
#include <utility>

namespace textgraph {
namespace {

constexpr std::size_t kPrefixBytes = 8;

constexpr auto kAlphanumeric = [] {
  std::array<bool, 256> table{};
  for (unsigned c = 0; c < 128; ++c) table[c] = (c | 0x20) - 'a' < 26 || c - '0' < 10;
  return table;
}();

bool is_alphanumeric(char c) { return kAlphanumeric[std::uint8_t(c)]; }
bool is_quote(char c) { return c == '\'' || c == '`'; }

bool starts_with_clitic(std::string_view rest) {
  return std::ranges::any_of(std::initializer_list{"'s", "'ve", "n't", "'re", "'d", "'ll"},
                             [&](auto each) { return rest.starts_with(each); });
}

std::uint64_t prefix_of(std::string_view token) {
  std::uint64_t prefix = 0;
  std::memcpy(&prefix, token.data(), std::min(token.size(), kPrefixBytes));
  return prefix;
}

}  // namespace

Tokenizer::Tokenizer(Tokenization tokenization, std::size_t max_token_length)
    : tokenization_(tokenization), max_token_length_(max_token_length), slots_(64) {
  if (max_token_length < 1) throw std::invalid_argument("max_token_length must be at least 1");
}

void Tokenizer::add_text(std::string_view text) {
  lowered_.assign(text).append(kPrefixBytes, '\0');
  for (char& c : lowered_) c |= char((std::uint8_t(c - 'A') < 26) << 5);
  tokenization_ == Tokenization::kWords ? split_words(text) : split_as_textgcn(text);
  offsets.push_back(std::ssize(ids));
}

void Tokenizer::split_words(std::string_view text) {
  const char* const letters = lowered_.data();
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t start = at;
    if (is_alphanumeric(letters[at])) {
      do {
        while (is_alphanumeric(letters[++at]));
      } while (letters[at] == '\'' && is_alphanumeric(letters[at + 1]));
      add_lowered(start, at--);
    } else if (letters[at] == kVerbatim) {
      at = std::min(text.find(kVerbatim, start + 1), text.size());
      const std::string_view token = text.substr(start + 1, at - start - 1);
      add(token, prefix_of(token));
    }
  }
}

void Tokenizer::split_as_textgcn(std::string_view text) {
  const char* const letters = lowered_.data();
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t start = at++;
    const char first = letters[start];
    if (is_alphanumeric(first) || is_quote(first)) {
      for (;; ++at) {
        while (is_alphanumeric(letters[at])) ++at;
        if (!is_quote(letters[at]) || starts_with_clitic(text.substr(at))) break;
        if (at - 1 > start && text.substr(at - 1).starts_with("n't")) {
          --at;
          break;
        }
      }
      add_lowered(start, at);
    } else if (first == ',' || first == '!') {
      add_lowered(start, at);
    } else if (first == '(' || first == ')' || first == '?') {
      const std::string escaped{'\\', first};
      add(escaped, prefix_of(escaped));
    }
  }
}

void Tokenizer::add_lowered(std::size_t start, std::size_t end) {
  const std::string_view token(lowered_.data() + start, std::min(end - start, max_token_length_));
  if constexpr (std::endian::native != std::endian::little) return add(token, prefix_of(token));
  // One load and a mask: a copy of varying length would be a mispredicted branch.
  const std::uint64_t bytes = prefix_of({token.data(), kPrefixBytes});
  add(token,
      bytes & ~std::uint64_t{0} >> 8 * (kPrefixBytes - std::min(token.size(), kPrefixBytes)));
}

void Tokenizer::add(std::string_view token, std::uint64_t prefix) {
  const bool is_short = token.size() <= kPrefixBytes;
  const std::size_t tag = is_short ? token.size() : std::hash<std::string_view>()(token) | 1u << 31;
  const Slot key{prefix, std::uint32_t(tag), words()};
  std::size_t at = home_slot(key);
  for (; slots_[at].id >= 0; at = (at + 1) & (slots_.size() - 1)) {
    const Slot& slot = slots_[at];
    if (slot.prefix == prefix && slot.tag == key.tag && (is_short || word(slot.id) == token)) {
      return ids.push_back(slot.id);
    }
  }
  if (words() == std::numeric_limits<Index>::max()) throw std::length_error("too many words");
  slots_[at] = key;
  ids.push_back(key.id);
  starts_.push_back(characters_.append(token).size());
  if (2 * starts_.size() > slots_.size()) rehash();
}

std::size_t Tokenizer::home_slot(const Slot& slot) const {
  const std::uint64_t mixed = (slot.prefix ^ slot.prefix >> 29) + slot.tag;
  return mixed * 0x9e3779b97f4a7c15 >> (64 - std::countr_zero(slots_.size()));
}

void Tokenizer::rehash() {
  for (const Slot slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
    if (slot.id < 0) continue;
    std::size_t at = home_slot(slot);
    while (slots_[at].id >= 0) at = (at + 1) & (slots_.size() - 1);
    slots_[at] = slot;
  }
}

}  // namespace textgraph
