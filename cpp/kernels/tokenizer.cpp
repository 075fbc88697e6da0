#include "kernels/tokenizer.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <limits>
#include <stdexcept>
#include <utility>

namespace textgraph {
namespace {

constexpr std::size_t kPrefixBytes = 8;
constexpr bool kIsLittleEndian = std::endian::native == std::endian::little;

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
  lowered_.resize(text.size() + kPrefixBytes);
  is_boundary_.resize(text.size() + kPrefixBytes);
  char* const lowered = lowered_.data();
  char* const is_boundary = is_boundary_.data();
#pragma omp simd
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const bool is_letter = std::uint8_t((c | 0x20) - 'a') < 26;
    lowered[at] = char(c | is_letter << 5);
    is_boundary[at] = !is_letter & (std::uint8_t(c - '0') > 9);
  }
  std::fill_n(lowered + text.size(), kPrefixBytes, 0);
  std::fill_n(is_boundary + text.size(), kPrefixBytes, 1);

  pending_count_ = 0;
  tokenization_ == Tokenization::kWords ? split_words(text) : split_as_textgcn(text);
  number_pending();
  offsets.push_back(std::ssize(ids));
}

void Tokenizer::split_words(std::string_view text) {
  const char* const letters = lowered_.data();
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t start = at;
    if (!is_boundary_[at]) {
      do {
        at = skip_alphanumerics(at + 1);
      } while (letters[at] == '\'' && !is_boundary_[at + 1]);
      add_lowered(start, at);
      at -= letters[at] == kVerbatim;  // any other boundary is skipped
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
    if (!is_boundary_[start] || is_quote(first)) {
      for (;; ++at) {
        at = skip_alphanumerics(at);
        if (!is_quote(letters[at]) || starts_with_clitic(text.substr(at))) break;
        if (at - 1 > start && text.substr(at - 1).starts_with("n't")) {
          --at;
          break;
        }
      }
      add_lowered(start, at);
      at += letters[at] == ' ';
    } else if (first == ',' || first == '!') {
      add_lowered(start, at);
    } else if (first == '(' || first == ')' || first == '?') {
      const std::string_view escaped{first == '(' ? "\\(" : first == ')' ? "\\)" : "\\?", 2};
      add(escaped, prefix_of(escaped));
    }
  }
}

// Eight bytes at a time: a loop over single ones would mispredict the end of every word.
inline std::size_t Tokenizer::skip_alphanumerics(std::size_t at) const {
  for (;; at += kPrefixBytes) {
    if (const std::uint64_t flags = prefix_of({&is_boundary_[at], kPrefixBytes})) {
      return at + (kIsLittleEndian ? std::countr_zero(flags) : std::countl_zero(flags)) / 8;
    }
  }
}

inline void Tokenizer::add_lowered(std::size_t start, std::size_t end) {
  const std::string_view token(lowered_.data() + start, std::min(end - start, max_token_length_));
  if constexpr (!kIsLittleEndian) return add(token, prefix_of(token));
  // One load and a mask: a copy of varying length would be a mispredicted branch.
  const std::uint64_t bytes = prefix_of({token.data(), kPrefixBytes});
  add(token,
      bytes & ~std::uint64_t{0} >> 8 * (kPrefixBytes - std::min(token.size(), kPrefixBytes)));
}

inline void Tokenizer::add(std::string_view token, std::uint64_t prefix) {
  const auto tag =
      std::uint32_t(token.size() <= kPrefixBytes ? token.size()
                                                 : std::hash<std::string_view>()(token) | 1u << 31);
  __builtin_prefetch(&slots_[home_slot(prefix, tag)]);
  pending_[pending_count_] = {token, prefix, tag};
  if (++pending_count_ == pending_.size()) number_pending();
}

void Tokenizer::number_pending() {
  for (const Pending& each : std::span(pending_).first(std::exchange(pending_count_, 0))) {
    ids.push_back(id_of(each));
  }
}

inline Index Tokenizer::id_of(const Pending& pending) {
  const auto [token, prefix, tag] = pending;
  std::size_t at = home_slot(prefix, tag);
  for (; slots_[at].id >= 0; at = (at + 1) & (slots_.size() - 1)) {
    const Slot& slot = slots_[at];
    if (slot.prefix == prefix && slot.tag == tag &&
        (token.size() <= kPrefixBytes || word(slot.id) == token)) {
      return slot.id;
    }
  }
  const Index id = words();
  if (id == std::numeric_limits<Index>::max()) throw std::length_error("too many words");
  starts_.push_back(characters_.append(token).size());
  slots_[at] = {prefix, tag, id};
  if (2 * starts_.size() > slots_.size()) rehash();
  return id;
}

inline std::size_t Tokenizer::home_slot(std::uint64_t prefix, std::uint32_t tag) const {
  const std::uint64_t mixed = (prefix ^ prefix >> 29) + tag;
  return mixed * 0x9e3779b97f4a7c15 >> (64 - std::countr_zero(slots_.size()));
}

void Tokenizer::rehash() {
  for (const Slot slot : std::exchange(slots_, Buffer<Slot>(2 * slots_.size()))) {
    if (slot.id < 0) continue;
    std::size_t at = home_slot(slot.prefix, slot.tag);
    while (slots_[at].id >= 0) at = (at + 1) & (slots_.size() - 1);
    slots_[at] = slot;
  }
}

}  // namespace textgraph
