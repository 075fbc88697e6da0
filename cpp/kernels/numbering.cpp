#include "kernels/numbering.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <stdexcept>

namespace textgraph {
namespace {

constexpr bool is_alphanumeric(char c) {
  return unsigned((c | 0x20) - 'a') < 26 || unsigned(c - '0') < 10;
}

constexpr bool is_textgcn_letter(char c) { return is_alphanumeric(c) || c == '\'' || c == '`'; }

bool starts_with_clitic(std::string_view rest) {
  if (rest[0] == 'n') return rest.starts_with("n't");
  return rest[0] == '\'' &&
         std::ranges::any_of(std::initializer_list{"'s", "'ve", "'re", "'d", "'ll"},
                             [&](auto each) { return rest.starts_with(each); });
}

}  // namespace

WordNumberer::WordNumberer(Splitting splitting, std::size_t longest_token)
    : splitting_(splitting), lowered_(longest_token, ' '), slots_(64) {}

void WordNumberer::add_text(std::string_view text) {
  splitting_ == Splitting::kWords ? split_words(text) : split_as_textgcn(text);
  offsets.push_back(std::ssize(ids));
}

void WordNumberer::add_tokens(std::span<const std::string> tokens) {
  for (const std::string& token : tokens) add(token);
  offsets.push_back(std::ssize(ids));
}

void WordNumberer::split_words(std::string_view text) {
  const auto is_word_at = [&](std::size_t at) {
    return at < text.size() && is_alphanumeric(text[at]);
  };
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (!is_word_at(at)) continue;
    const std::size_t start = at;
    while (is_word_at(at) || (is_word_at(at + 1) && text[at] == '\'')) ++at;
    add_lowered(text.substr(start, at - start));
  }
}

void WordNumberer::split_as_textgcn(std::string_view text) {
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t start = at++;
    const char first = text[start];
    if (is_textgcn_letter(first)) {
      while (at < text.size() && is_textgcn_letter(text[at]) &&
             !starts_with_clitic(text.substr(at)))
        ++at;
      add_lowered(text.substr(start, at - start));
    } else if (first == ',' || first == '!') {
      add(text.substr(start, 1));
    } else if (first == '(' || first == ')' || first == '?') {
      add(std::string{'\\', first});
    }
  }
}

void WordNumberer::add_lowered(std::string_view token) {
  token = token.substr(0, lowered_.size());
  std::ranges::transform(token, lowered_.begin(),
                         [](char c) { return unsigned(c - 'A') < 26 ? char(c | 0x20) : c; });
  add({lowered_.data(), token.size()});
}

void WordNumberer::add(std::string_view token) {
  const auto hash = std::uint32_t(std::hash<std::string_view>()(token));
  const std::size_t mask = slots_.size() - 1;
  std::size_t at = hash & mask;
  for (; slots_[at].id >= 0; at = (at + 1) & mask) {
    if (slots_[at].hash == hash && word(slots_[at].id) == token)
      return ids.push_back(slots_[at].id);
  }
  if (words() == std::numeric_limits<Index>::max()) throw std::length_error("too many words");
  slots_[at] = {hash, words()};
  ids.push_back(words());
  starts_.push_back(spellings_.append(token).size());
  if (2 * starts_.size() > slots_.size()) grow();
}

void WordNumberer::grow() {
  std::vector<Slot> larger(2 * slots_.size());
  const std::size_t mask = larger.size() - 1;
  for (const Slot slot : slots_) {
    if (slot.id < 0) continue;
    std::size_t at = slot.hash & mask;
    while (larger[at].id >= 0) at = (at + 1) & mask;
    larger[at] = slot;
  }
  slots_ = std::move(larger);
}

}  // namespace textgraph
