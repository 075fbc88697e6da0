// Characters' properties, normalisation and case. cpp/make_unicode_tables.py makes the tables.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>

#include "kernels/csr.hpp"
#include "kernels/text.hpp"

namespace textgraph::unicode {

enum Property : std::uint16_t {
  kStartsWord = 1 << 0,     // a letter or a number, in a script that has spaces
  kContinuesWord = 1 << 1,  // one of those, or a mark
  kJoinsWords = 1 << 2,     // an apostrophe, or a hint that has no width
  kUnspaced = 1 << 3,       // a letter or a number, in a script that has no spaces
  kCombining = 1 << 4,
  kRegionalIndicator = 1 << 5,
  kPictograph = 1 << 6,
  kExtend = 1 << 7,            // as UAX #29 has it
  kContinuesCluster = 1 << 8,  // no grapheme cluster ends before it
  kInvisible = 1 << 9,
  kWhiteSpace = 1 << 10,
  kSeparator = 1 << 11,  // white space, a separator of ASCII's, or NUL
  kDecimal = 1 << 12,
  kComposes = 1 << 13,  // with a character before it
  kNormal = 1 << 14,    // a string of these is in NFKC
  kFolded = 1 << 15,    // `fold` leaves a string of these as it is
};

struct Character {
  std::uint16_t properties;
  std::uint8_t combining_class;
  // Positions in the table of mappings, or 0 for the character itself
  std::uint16_t decomposed;  // NFKD
  std::uint16_t case_folded;
  std::uint16_t decomposed_lower;
};

inline constexpr char32_t kBlockSize = 128;
inline constexpr char32_t kLastCodePoint = 0x10ffff;
extern const std::uint16_t kBlockNumbers[];
extern const std::uint16_t kBlocks[];
extern const Character kCharacters[];

inline const Character& character(char32_t point) {
  const char32_t block = kBlockNumbers[std::min(point, kLastCodePoint) / kBlockSize];
  return kCharacters[kBlocks[block * kBlockSize + point % kBlockSize]];
}

inline bool has(char32_t point, Property property) {
  return character(point).properties & property;
}

// Turns a piece of text into its token: visible, case-folded, in NFKC, and with ' for ’.
class Folder {
 public:
  // The result has at most `max_length` characters, and lasts until the next call.
  std::u32string_view fold(Text text, std::size_t start, std::size_t end, std::size_t max_length);

 private:
  void normalize();

  std::u32string points_;
  std::u32string scratch_;
};

// Appends the text in lower-case NFKD, with one space before, between and after its words.
void append_normalized(Text text, Buffer<Index>& points);

// Writes up to four bytes of UTF-8, and returns their end. A surrogate takes three.
inline char* write_utf8(char32_t point, char* out) {
  if (point < 0x80) {
    *out++ = char(point);
    return out;
  }
  if (point < 0x800) {
    *out++ = char(0xc0 | point >> 6);
  } else {
    if (point < 0x10000) {
      *out++ = char(0xe0 | point >> 12);
    } else {
      *out++ = char(0xf0 | (point >> 18 & 7));
      *out++ = char(0x80 | (point >> 12 & 0x3f));
    }
    *out++ = char(0x80 | (point >> 6 & 0x3f));
  }
  *out++ = char(0x80 | (point & 0x3f));
  return out;
}

std::string to_utf8(Text text);

// The inverse of `to_utf8`, into a string that is used again.
void from_utf8(std::string_view bytes, std::u32string& points);

}  // namespace textgraph::unicode
