#pragma once

#include "kernels/corpus.hpp"
#include "kernels/dense.hpp"

namespace textgraph {

enum class Instructions { kPortable, kAvx2, kAvx512 };

// Of those that this processor has.
Instructions widest_instructions();

// result = sparse × dense. Each sum is taken in the order of the row's entries, so the result is
// the same for any instructions and any number of threads.
void multiply(const Corpus& rows, std::span<const Weight> weights, Dense<const float> dense,
              Dense<float> result, int threads, Instructions instructions);

}  // namespace textgraph
