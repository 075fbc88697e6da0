#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/simd.hpp"

namespace textgraph {

// A view of a matrix that lies in memory row by row.
template <typename T>
struct Dense {
  T* values;
  std::int64_t height;
  std::int64_t width;

  T* row(std::int64_t number) const { return values + number * width; }
};

// Inlined, so that it takes its caller's width of vector. A compiler's own reduction adds the lanes
// one after another, which on rows this short costs more than all the products.
TEXTGRAPH_INLINE inline float dot(const float* left, const float* right, std::int64_t width) {
  using Lanes = FloatVector<32>;
  Lanes even{}, odd{};
  std::int64_t k = 0;
  for (; k + 16 <= width; k += 16) {
    even += *reinterpret_cast<const Lanes*>(left + k) * *reinterpret_cast<const Lanes*>(right + k);
    odd += *reinterpret_cast<const Lanes*>(left + k + 8) *
           *reinterpret_cast<const Lanes*>(right + k + 8);
  }
  float rest = 0;
  for (; k < width; ++k) rest += left[k] * right[k];
  const Lanes sum = even + odd;
  return rest + (((sum[0] + sum[4]) + (sum[1] + sum[5])) + ((sum[2] + sum[6]) + (sum[3] + sum[7])));
}

}  // namespace textgraph
