#pragma once

#include "kernels/csr_view.hpp"

namespace textgraph {

// A cache-blocked copy of a sparse matrix: blocks of rows, each split into tiles of columns. The
// dense rows that one tile multiplies fit the L1 cache where the tile has many entries, else L2.
struct TiledMatrix {
  // The entries of one row that lie in one tile.
  struct Segment {
    Index row;  // within the row block
    Index entries;
  };
  struct RowBlock {
    RowRange rows;
    std::vector<Index> first_columns;    // of each tile
    std::vector<Offset> first_segments;  // of each tile, and past the last
    Buffer<Segment> segments;
    Buffer<std::uint16_t> columns;  // within the tile
    Buffer<Weight> weights;
  };

  TiledMatrix(const CsrView& pattern, std::span<const Weight> weights, int threads);

  Index height;
  Index width;
  std::vector<RowBlock> row_blocks;
};

}  // namespace textgraph
