#pragma once

#include "kernels/csr_view.hpp"

namespace textgraph {

// The documents x terms matrix of tf × idf, with each row scaled to unit Euclidean length.
//
// tf is 1 + ln(count). With `position_weights` it is the sum of the weights at the term's
// positions, and later positions are ignored. A term whose idf is zero is left out.
// A row's entries are in order of first occurrence, so a call costs nothing per vocabulary entry.
Csr tf_idf(const CsrView& corpus, std::span<const float> idf,
           std::span<const float> position_weights, int threads);

}  // namespace textgraph
