#pragma once

#include "kernels/corpus.hpp"

namespace textgraph {

// A copy of a sparse matrix, cut into bands of rows and those into tiles of columns. The rows of a
// dense matrix that one tile multiplies fit a core's own cache.
struct TiledMatrix {
  static constexpr Index kTileWidth = 1536;

  struct Run {
    Index row;  // within the band
    Index entries;
  };
  struct Band {
    RowRange rows;
    std::vector<Offset> first_runs;     // of each tile, and past the last
    std::vector<Offset> first_entries;  // likewise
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
