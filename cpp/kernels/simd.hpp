// Vector types, and run-time dispatch on the processor's instruction set.
#pragma once

#include <type_traits>

// Code takes the instruction set of the function that it is inlined into, so everything between
// dispatch() and a hot loop must be marked with this.
#define TEXTGRAPH_INLINE __attribute__((always_inline))

namespace textgraph {

enum class Instructions { kPortable, kAvx2, kAvx512 };

// The widest instruction set that this processor supports.
Instructions widest_instructions();

// Throws std::invalid_argument if this processor lacks the instruction set.
void check_supported(Instructions instructions);

namespace detail {

template <int kBytes>
struct UnalignedVector {
  // A typedef, because clang ignores `aligned` in a `using` and would emit aligned loads.
  typedef float type __attribute__((vector_size(kBytes), aligned(alignof(float)), may_alias));
};

#if defined(__x86_64__)
template <typename Kernel>
[[gnu::target("avx2")]] void run_avx2(Kernel kernel) {
  kernel(std::integral_constant<int, 32>());
}
template <typename Kernel>
[[gnu::target("avx512f")]] void run_avx512(Kernel kernel) {
  kernel(std::integral_constant<int, 64>());
}
#endif

}  // namespace detail

// A SIMD vector of floats that may be loaded from, and stored to, any float's address.
template <int kBytes>
using FloatVector = typename detail::UnalignedVector<kBytes>::type;
static_assert(alignof(FloatVector<32>) == alignof(float));

// Calls kernel(vector_bytes), a TEXTGRAPH_INLINE lambda, as compiled for the given instruction set.
// Its argument is the register size, as a compile-time constant.
//
// The target_clones attribute would be shorter, but it needs glibc's ifuncs, which crash
// ThreadSanitizer, and with clang it leaves undefined symbols in the extension.
template <typename Kernel>
void dispatch([[maybe_unused]] Instructions instructions, Kernel kernel) {
#if defined(__x86_64__)
  if (instructions == Instructions::kAvx512) return detail::run_avx512(kernel);
  if (instructions == Instructions::kAvx2) return detail::run_avx2(kernel);
#endif
  kernel(std::integral_constant<int, 16>());
}

}  // namespace textgraph
