#pragma once

#include "kernels/dense.hpp"
#include "kernels/tiles.hpp"

namespace textgraph {

// Sparse-dense matrix multiplication (SpMM): result = sparse × dense. Each sum is taken in the
// order of the row's entries, so the result is the same for any instructions and any number of
// threads.
void spmm(const CsrView& pattern, std::span<const Weight> weights, Dense<const float> dense,
          Dense<float> result, int threads, Instructions instructions);

// The same for one row, whose columns the caller has checked.
void multiply_row(std::span<const Entry> row, Dense<const float> dense, float* result,
                  Instructions instructions);

// Cache-blocked SpMM: bit-identical if the indices were sorted, and about twice as fast when
// `dense` does not fit the cache.
void spmm(const TiledMatrix& sparse, Dense<const float> dense, Dense<float> result, int threads,
          Instructions instructions);

}  // namespace textgraph
