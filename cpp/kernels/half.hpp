// IEEE half precision, as bit patterns. Neither conversion branches, so loops of them vectorise.
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "kernels/simd.hpp"

namespace textgraph {

using Half = std::uint16_t;

constexpr std::uint32_t kHalfRebias = (127 - 15) << 23;  // between the two exponents
constexpr std::uint32_t kFloatInfinity = 0x7f800000;

// Rounds to the nearest, and ties to even.
TEXTGRAPH_INLINE inline Half to_half(float value) {
  const std::uint32_t bits = std::bit_cast<std::uint32_t>(value), size = bits & 0x7fffffff;
  const std::uint32_t normal = (size - kHalfRebias + 0xfff + (size >> 13 & 1)) >> 13;
  // Floats just above 0.5 are as far apart as subnormal halves, so the addition does the rounding.
  const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(std::bit_cast<float>(size) + 0.5f) -
                                  std::bit_cast<std::uint32_t>(0.5f);
  const std::uint32_t finite = size < std::bit_cast<std::uint32_t>(0x1p-14f) ? subnormal : normal;
  const std::uint32_t too_large = size > kFloatInfinity ? 0x7e00 : 0x7c00;
  const bool fits = size < std::bit_cast<std::uint32_t>(0x1p16f);
  return Half((bits >> 16 & 0x8000) | (fits ? finite : too_large));
}

TEXTGRAPH_INLINE inline float from_half(Half half) {
  const std::uint32_t size = half & 0x7fff;
  const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(float(int(size)) * 0x1p-24f);
  const std::uint32_t finite = size < 0x400 ? subnormal : (size << 13) + kHalfRebias;
  const std::uint32_t bits = size < 0x7c00 ? finite : size << 13 | kFloatInfinity;
  return std::bit_cast<float>(std::uint32_t(half & 0x8000) << 16 | bits);
}

// Writes convert(value) for each value.
template <auto convert, typename From, typename To>
void convert_all(std::span<const From> values, To* result) {
  dispatch(widest_instructions(), [=](auto) TEXTGRAPH_INLINE {
    const From* const source = values.data();
    const std::size_t count = values.size();
#pragma omp simd
    for (std::size_t at = 0; at < count; ++at) result[at] = convert(source[at]);
  });
}

}  // namespace textgraph
