#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace textgraph {

// A non-owning view of code points that take one, two or four bytes each, as Python stores them.
class Text {
 public:
  Text(std::string_view latin1) : data_(latin1.data()), size_(latin1.size()), width_(1) {}
  Text(std::u32string_view text) : data_(text.data()), size_(text.size()), width_(4) {}
  Text(const void* data, std::size_t size, int width) : data_(data), size_(size), width_(width) {}

  std::size_t size() const { return size_; }

  // Calls use(span), with the code points in their own type.
  template <typename Use>
  auto visit(Use use) const {
    if (width_ == 1) return use(std::span(static_cast<const std::uint8_t*>(data_), size_));
    if (width_ == 2) return use(std::span(static_cast<const std::uint16_t*>(data_), size_));
    return use(std::span(static_cast<const char32_t*>(data_), size_));
  }

  // Past the end, it is NUL.
  char32_t operator[](std::size_t at) const {
    return at < size_ ? visit([at](auto points) { return char32_t(points[at]); }) : 0;
  }

 private:
  const void* data_;
  std::size_t size_;
  int width_;
};

// The prefix sums of the texts' lengths, by which they are shared among threads.
inline std::vector<std::int64_t> cumulative_lengths(std::span<const Text> texts) {
  std::vector<std::int64_t> sums{0};
  for (const Text& text : texts) sums.push_back(sums.back() + std::int64_t(text.size()));
  return sums;
}

}  // namespace textgraph
