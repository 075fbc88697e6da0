#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/simd.hpp"

namespace textgraph {

// A non-owning view of a row-major matrix.
template <typename T>
struct Dense {
  T* values;
  std::int64_t height;
  std::int64_t width;

  T* row(std::int64_t number) const { return values + number * width; }
};

// The dot product. The final reduction is pairwise: a compiler's own adds the lanes in sequence,
// which on rows this short costs more than all the multiplications.
TEXTGRAPH_INLINE inline float dot(const float* left, const float* right, std::int64_t width) {
  using Vector = FloatVector<32>;
  Vector even{}, odd{};
  std::int64_t k = 0;
  for (; k + 16 <= width; k += 16) {
    even +=
        *reinterpret_cast<const Vector*>(left + k) * *reinterpret_cast<const Vector*>(right + k);
    odd += *reinterpret_cast<const Vector*>(left + k + 8) *
           *reinterpret_cast<const Vector*>(right + k + 8);
  }
  float rest = 0;
  for (; k < width; ++k) rest += left[k] * right[k];
  const Vector sum = even + odd;
  return rest + (((sum[0] + sum[4]) + (sum[1] + sum[5])) + ((sum[2] + sum[6]) + (sum[3] + sum[7])));
}

}  // namespace textgraph
