#include "kernels/simd.hpp"

#include <stdexcept>

namespace textgraph {

Instructions widest_instructions() {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512f")) return Instructions::kAvx512;
  if (__builtin_cpu_supports("avx2")) return Instructions::kAvx2;
#endif
  return Instructions::kPortable;
}

void check_supported(Instructions instructions) {
  if (instructions > widest_instructions()) {
    throw std::invalid_argument("this processor lacks those instructions");
  }
}

}  // namespace textgraph
