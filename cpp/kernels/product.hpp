#pragma once

#include "kernels/dense.hpp"
#include "kernels/tiles.hpp"

namespace textgraph {

// result = sparse × dense. Each sum is taken in the order of the row's entries, so the result is
// the same for any instructions and any number of threads.
void multiply(const Corpus& rows, std::span<const Weight> weights, Dense<const float> dense,
              Dense<float> result, int threads, Instructions instructions);

// The same bits, if the rows were sorted, and about twice as fast when `dense` outgrows the cache.
void multiply(const TiledMatrix& sparse, Dense<const float> dense, Dense<float> result, int threads,
              Instructions instructions);

}  // namespace textgraph
