#include "kernels/tokenizer.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <stdexcept>

namespace textgraph {
namespace {

using unicode::has;

constexpr char kBeyondAscii = '\x80';
constexpr char32_t kZeroWidthJoiner = U'\u200d';
constexpr char32_t kOpensFeature = U'\u27e6', kClosesFeature = U'\u27e7';

bool is_quote(char c) { return c == '\'' || c == '`'; }

bool is_at(Text text, std::size_t at, std::string_view wanted) {
  return std::ranges::all_of(wanted, [&](char c) { return text[at++] == char32_t(c); });
}

bool is_clitic_at(Text text, std::size_t at) {
  return std::ranges::any_of(std::initializer_list{"'s", "'ve", "'re", "'d", "'ll"},
                             [&](auto each) { return is_at(text, at, each); });
}

std::size_t skip_all(Text text, std::size_t at, unicode::Property property) {
  while (has(text[at], property)) ++at;
  return at;
}

// The end of the `name=value` of a categorical feature, or `start` if none is there.
std::size_t feature_end(Text text, std::size_t start) {
  const auto part_end = [&](std::size_t at) {
    while (at < text.size() && text[at] != '=' && text[at] != kOpensFeature &&
           text[at] != kClosesFeature && !has(text[at], unicode::kWhiteSpace)) {
      ++at;
    }
    return at;
  };
  const std::size_t sign = part_end(start);
  if (sign == start || text[sign] != '=') return start;
  const std::size_t end = part_end(sign + 1);
  return end > sign + 1 && text[end] == kClosesFeature ? end : start;
}

// The end of the grapheme cluster that a pictograph begins (UAX #29, rules 9 and 11).
std::size_t emoji_end(Text text, std::size_t at) {
  for (;; ++at) {
    at = skip_all(text, at + 1, unicode::kExtend);
    if (text[at] != kZeroWidthJoiner || !has(text[at + 1], unicode::kPictograph)) {
      return skip_all(text, at, unicode::kContinuesCluster);
    }
  }
}

}  // namespace

Tokenizer::Tokenizer(Tokenization tokenization, std::size_t max_token_length)
    : tokenization_(tokenization), max_token_length_(max_token_length) {
  if (max_token_length < 1) throw std::invalid_argument("max_token_length must be at least 1");
}

void Tokenizer::split(Text text) {
  tokens_.clear();
  classify(text);
  if (tokenization_ == Tokenization::kTextGcn) return split_as_textgcn(text);
  tokenization_ == Tokenization::kSgc ? split_as_sgc(text) : split_as_unicode(text);
}

void Tokenizer::classify(Text text) {
  used_bytes_ = 0;
  char* const lowered = room_for(text.size() + 1);
  used_bytes_ = text.size() + 1;
  is_boundary_.resize(text.size() + kTokenPadding);
  char* const is_boundary = is_boundary_.data();
  text.visit([=](auto points) {
#pragma omp simd
    for (std::size_t at = 0; at < points.size(); ++at) {
      const std::uint8_t c = points[at] < 0x80 ? std::uint8_t(points[at]) : kBeyondAscii;
      const bool is_letter = std::uint8_t((c | 0x20) - 'a') < 26;
      lowered[at] = char(c | is_letter << 5);
      is_boundary[at] = !is_letter & (std::uint8_t(c - '0') > 9);
    }
  });
  lowered[text.size()] = 0;
  std::fill_n(is_boundary + text.size(), kTokenPadding, 1);
}

// Eight bytes at a time: a loop over single ones would mispredict the end of every word.
inline std::size_t Tokenizer::skip_alphanumerics(std::size_t at) const {
  for (std::uint64_t flags;; at += sizeof flags) {
    std::memcpy(&flags, &is_boundary_[at], sizeof flags);
    constexpr bool kIsLittleEndian = std::endian::native == std::endian::little;
    if (flags)
      return at + (kIsLittleEndian ? std::countr_zero(flags) : std::countl_zero(flags)) / 8;
  }
}

inline void Tokenizer::add_lowered(std::size_t start, std::size_t end) {
  const auto bytes = std::uint32_t(std::min(end - start, max_token_length_));
  tokens_.push_back({std::uint32_t(start), bytes, std::uint32_t(start), std::uint32_t(end)});
}

inline std::size_t Tokenizer::add_word(Text text, std::size_t start) {
  bool is_ascii = true;
  std::uint16_t shared = unicode::kFolded;  // the properties of all that is beyond ASCII
  for (std::size_t at = start;; ++at) {
    at = skip_alphanumerics(at);
    if (bytes_[at] == kBeyondAscii || bytes_[at] == '\'') {
      const std::uint16_t properties = unicode::character(text[at]).properties;
      if (properties & unicode::kContinuesWord ||
          (properties & unicode::kJoinsWords && has(text[at + 1], unicode::kStartsWord))) {
        is_ascii &= bytes_[at] != kBeyondAscii;
        shared &= properties;
        continue;
      }
    }
    is_ascii ? add_lowered(start, at) : add_folded(text, start, at, shared);
    return at;
  }
}

void Tokenizer::split_as_unicode(Text text) {
  for (std::size_t at = 0; at < text.size();) {
    if (!is_boundary_[at] || (bytes_[at] == kBeyondAscii && has(text[at], unicode::kStartsWord))) {
      at = add_word(text, at);
      at += bytes_[at] != kBeyondAscii;  // a boundary in ASCII begins nothing
    } else {
      at = bytes_[at] == kBeyondAscii ? add_other(text, at) : at + 1;
    }
  }
}

std::size_t Tokenizer::add_other(Text text, std::size_t start) {
  const char32_t first = text[start];
  if (has(first, unicode::kUnspaced)) return add_bigrams(text, start);
  std::size_t end = start + 1;
  if (has(first, unicode::kRegionalIndicator)) {
    end += has(text[end], unicode::kRegionalIndicator);
    end = skip_all(text, end, unicode::kContinuesCluster);
  } else if (has(first, unicode::kPictograph)) {
    end = emoji_end(text, start);
  } else if (first == kOpensFeature) {
    end = feature_end(text, ++start);
  } else {
    return end;
  }
  add_folded(text, start, end, end == start + 1 && has(first, unicode::kFolded));
  return end;
}

std::size_t Tokenizer::add_bigrams(Text text, std::size_t start) {
  // Moves past a character and its marks, and says whether it is folded.
  std::size_t end = start;
  const auto advance = [&] {
    const std::size_t first = end;
    end = skip_all(text, first + 1, unicode::kCombining);
    return end == first + 1 && has(text[first], unicode::kFolded);
  };
  bool is_first_folded = advance();
  if (!has(text[end], unicode::kUnspaced)) add_folded(text, start, end, is_first_folded);
  while (has(text[end], unicode::kUnspaced)) {
    const std::size_t second = end;
    const bool is_second_folded = advance();
    add_folded(text, start, end, is_first_folded && is_second_folded);
    start = second;
    is_first_folded = is_second_folded;
  }
  return end;
}

void Tokenizer::split_as_textgcn(Text text) {
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t start = at++;
    const char first = bytes_[start];
    if (!is_boundary_[start] || is_quote(first)) {
      for (;; ++at) {
        at = skip_alphanumerics(at);
        if (!is_quote(bytes_[at]) || is_clitic_at(text, at)) break;
        if (at - 1 > start && is_at(text, at - 1, "n't")) {
          --at;
          break;
        }
      }
      add_lowered(start, at);
      at += bytes_[at] == ' ';
    } else if (first == ',' || first == '!') {
      add_lowered(start, at);
    } else if (first == '(' || first == ')' || first == '?') {
      add_written(std::ranges::copy(std::initializer_list{'\\', first}, room_for(2)).out, start,
                  at);
    }
  }
}

void Tokenizer::split_as_sgc(Text text) {
  constexpr std::string_view kSpaces = " \t\n\r";
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (is_boundary_[at]) continue;
    const std::size_t start = at;
    char* const spelling = room_for(std::min(text.size() - start, max_token_length_));
    std::size_t length = 0, end = start;
    for (; at < text.size() && kSpaces.find(bytes_[at]) == kSpaces.npos; ++at) {
      if (is_boundary_[at]) continue;
      if (length < max_token_length_) spelling[length++] = bytes_[at];
      end = at + 1;
    }
    add_written(spelling + length, start, end);
  }
}

// `is_folded` says that only capitals of ASCII need to change.
void Tokenizer::add_folded(Text text, std::size_t start, std::size_t end, bool is_folded) {
  char* out;
  if (is_folded) {
    const std::size_t length = std::min(end - start, max_token_length_);
    out = room_for(4 * length);
    const char* const lowered = bytes_.data();
    for (std::size_t at = start; at < start + length; ++at) {
      out = unicode::write_utf8(lowered[at] == kBeyondAscii ? text[at] : lowered[at], out);
    }
  } else {
    const std::u32string_view folded = folder_.fold(text, start, end, max_token_length_);
    if (folded.empty()) return;
    out = room_for(4 * folded.size());
    for (const char32_t point : folded) out = unicode::write_utf8(point, out);
  }
  add_written(out, start, end);
}

// Where to write a token of up to so many bytes.
char* Tokenizer::room_for(std::size_t bytes) {
  const std::size_t needed = used_bytes_ + bytes + kTokenPadding;
  if (needed > bytes_.size()) {
    if (needed > std::numeric_limits<std::uint32_t>::max()) {
      throw std::length_error("a text and its tokens must take under 4 GB");
    }
    bytes_.resize(needed + needed / 2, 0);
  }
  return bytes_.data() + used_bytes_;
}

void Tokenizer::add_written(const char* written_end, std::size_t start, std::size_t end) {
  const std::size_t bytes = written_end - (bytes_.data() + used_bytes_);
  tokens_.push_back(
      {std::uint32_t(used_bytes_), std::uint32_t(bytes), std::uint32_t(start), std::uint32_t(end)});
  used_bytes_ += bytes;
}

}  // namespace textgraph
