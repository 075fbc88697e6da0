#include "kernels/unicode.hpp"

#include <array>
#include <bit>
#include <utility>

namespace textgraph::unicode {

struct Composition {
  char32_t first;
  char32_t second;
  char32_t composed;
};

#include "unicode_tables.inc"

namespace {

// Hangul syllables are numbered by their initial consonant, their vowel and any final consonant.
constexpr char32_t kFirstSyllable = 0xac00, kFirstInitial = 0x1100, kFirstVowel = 0x1161;
constexpr char32_t kNoFinal = 0x11a7, kInitials = 19, kVowels = 21, kFinals = 28;
// No script composes this many characters into one, so those beyond cannot be in a token.
constexpr std::size_t kMostComposed = 16;

bool is_syllable(char32_t point) { return point - kFirstSyllable < kInitials * kVowels * kFinals; }

// Calls add(point) for each character of the mapping at this position.
void for_each_mapped(char32_t point, std::uint16_t position, auto add) {
  if (!position) return add(point);
  for (const char32_t each : std::span(&kMappings[position + 1], kMappings[position])) add(each);
}

// A syllable's three letters, and whether two or all of them count.
std::pair<std::array<char32_t, 3>, std::size_t> letters_of(char32_t syllable) {
  const char32_t number = syllable - kFirstSyllable;
  return {{kFirstInitial + number / (kVowels * kFinals), kFirstVowel + number / kFinals % kVowels,
           kNoFinal + number % kFinals},
          2u + (number % kFinals != 0)};
}

int combining_class(char32_t point) { return character(point).combining_class; }

// Canonical ordering: sorts each run of marks.
void sort_marks(auto begin, auto end) {
  while ((begin = std::find_if(begin, end, combining_class)) != end) {
    const auto run_end = std::find_if_not(begin, end, combining_class);
    if (run_end - begin > 1) std::ranges::stable_sort(begin, run_end, {}, combining_class);
    begin = run_end;
  }
}

// The character that these two compose, or 0.
char32_t composed(char32_t first, char32_t second) {
  if (first - kFirstInitial < kInitials && second - kFirstVowel < kVowels) {
    return kFirstSyllable + ((first - kFirstInitial) * kVowels + second - kFirstVowel) * kFinals;
  }
  if (is_syllable(first) && (first - kFirstSyllable) % kFinals == 0 &&
      second - kNoFinal - 1 < kFinals - 1) {
    return first + second - kNoFinal;
  }
  const auto pair_of = [](const Composition& each) { return std::pair(each.first, each.second); };
  const std::pair wanted(first, second);
  const auto found = std::ranges::lower_bound(kCompositions, wanted, {}, pair_of);
  return found != std::end(kCompositions) && pair_of(*found) == wanted ? found->composed : 0;
}

}  // namespace

std::u32string_view Folder::fold(Text text, std::size_t start, std::size_t end,
                                 std::size_t max_length) {
  points_.clear();
  for (std::size_t at = start; at < end && points_.size() / kMostComposed < max_length; ++at) {
    if (!has(text[at], kInvisible)) points_ += text[at] == U'\u2019' ? U'\'' : text[at];
  }
  normalize();
  scratch_.clear();
  for (const char32_t point : points_) {
    for_each_mapped(point, character(point).case_folded, [&](char32_t each) { scratch_ += each; });
  }
  if (scratch_ != points_) {
    points_.swap(scratch_);
    normalize();  // folding the case can undo the normal form
  }
  return std::u32string_view(points_).substr(0, max_length);
}

// NFKC, as UAX #15 defines it.
void Folder::normalize() {
  if (std::ranges::all_of(points_, [](char32_t point) { return has(point, kNormal); })) return;
  scratch_.clear();
  for (const char32_t point : points_) {
    if (is_syllable(point)) {
      const auto [letters, count] = letters_of(point);
      scratch_.append(letters.data(), count);
    } else {
      for_each_mapped(point, character(point).decomposed, [&](char32_t each) { scratch_ += each; });
    }
  }
  sort_marks(scratch_.begin(), scratch_.end());
  points_.clear();
  std::size_t starter = std::u32string::npos;
  for (const char32_t point : scratch_) {
    if (starter != std::u32string::npos && has(point, kComposes)) {
      const bool is_blocked =
          starter + 1 < points_.size() && combining_class(points_.back()) >= combining_class(point);
      if (const char32_t joined = is_blocked ? 0 : composed(points_[starter], point)) {
        points_[starter] = joined;
        continue;
      }
    }
    if (!combining_class(point)) starter = points_.size();
    points_ += point;
  }
}

void append_normalized(Text text, Buffer<Index>& points) {
  const std::size_t start = points.size();
  bool has_marks = false;
  points.push_back(' ');
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char32_t point = std::min(text[at], kLastCodePoint);
    if (is_syllable(point)) {
      const auto [letters, count] = letters_of(point);
      for (const char32_t letter : letters) points.push_back(Index(letter));
      points.resize(points.size() + count - letters.size());
      continue;
    }
    for_each_mapped(point, character(point).decomposed_lower, [&](char32_t each) {
      has_marks |= combining_class(each) != 0;
      if (!has(each, kSeparator)) return points.push_back(Index(each));
      if (points.back() != ' ') points.push_back(' ');
    });
  }
  if (has_marks) sort_marks(points.begin() + start, points.end());
  if (points.back() != ' ') points.push_back(' ');
  if (points.size() == start + 1) points.pop_back();
}

std::string to_utf8(Text text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    char encoded[4];
    bytes.append(encoded, write_utf8(text[at], encoded));
  }
  return bytes;
}

void from_utf8(std::string_view bytes, std::u32string& points) {
  points.clear();
  for (const std::uint8_t byte : bytes) {
    const int ones = std::countl_one(byte);
    if (ones == 1 && !points.empty()) {
      points.back() = points.back() << 6 | (byte & 0x3f);
    } else {
      points += char32_t(byte & 0x7f >> ones);
    }
  }
}

}  // namespace textgraph::unicode
