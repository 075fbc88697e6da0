#pragma once

#include "kernels/corpus.hpp"

namespace textgraph {

// A copy of a sparse matrix, cut into bands of rows and those into tiles of columns. The rows of a
// dense matrix that one tile multiplies fit a core's own cache: its first level where the columns
// are crowded, and else its second.
struct TiledMatrix {
  struct Run {
    Index row;  // within the band
    Index entries;
  };
  struct Band {
    RowRange rows;
    std::vector<Index> first_columns;  // of each tile
    std::vector<Offset> first_runs;    // of each tile, and past the last
    Buffer<Run> runs;
    Buffer<std::uint16_t> columns;  // within the tile
    Buffer<Weight> weights;
  };

  TiledMatrix(const Corpus& rows, std::span<const Weight> weights, int threads);

  Index height;
  Index width;
  std::vector<Band> bands;
};

}  // namespace textgraph
