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
  struct Tile {
    Index first_column;
    Index width;
    Offset entries;
    Offset segments;
  };
  // Its segments and entries are stored tile by tile. Within a tile the shorter segments come
  // first, so that the branch which ends a segment is predictable.
  struct RowBlock {
    RowRange rows;
    std::vector<Tile> tiles;
    Buffer<Segment> segments;
    Buffer<std::uint16_t> columns;  // within the tile
    Buffer<Weight> weights;
  };

  // Tiles are sized for dense rows of at most this many cache lines.
  static constexpr int kMaxLines = 4;

  TiledMatrix(const CsrView& pattern, std::span<const Weight> weights, int threads);

  Index height;
  Index width;
  std::vector<RowBlock> row_blocks;
};

}  // namespace textgraph
