#include "kernels/tiles.hpp"

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace textgraph {
namespace {

// Enough to balance the threads. Each row block reads the dense matrix again.
constexpr std::int64_t kRowBlocksPerThread = 8;

constexpr Index kMinTileWidth = 128;
// With fewer entries in a row of a narrow tile, fetching the row's sums costs more than is saved.
constexpr Offset kMinSegmentLength = 16;

// The dense rows take about half of the L2 cache.
Index max_tile_width() {
  long cache_bytes = 0;
#ifdef _SC_LEVEL2_CACHE_SIZE
  cache_bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
  return Index(std::clamp(cache_bytes / 680, 1536L, 6144L));
}

// Sets the tiles' first columns, and returns the tile of each narrow block of columns.
std::vector<Index> partition_columns(TiledMatrix::RowBlock& row_block, const CsrView& pattern) {
  std::vector<Offset> entries(pattern.columns / kMinTileWidth + 1);
  for (Offset at = pattern.offsets[row_block.rows.begin]; at < pattern.offsets[row_block.rows.end];
       ++at) {
    ++entries[pattern.indices[at] / kMinTileWidth];
  }
  const Offset dense_threshold =
      kMinSegmentLength * Offset(row_block.rows.end - row_block.rows.begin);
  const Index max_width = max_tile_width();
  std::vector<Index> tiles;
  for (std::size_t block = 0; block < entries.size(); ++block) {
    const Index first = Index(block) * kMinTileWidth;
    if (block == 0 || std::max(entries[block], entries[block - 1]) >= dense_threshold ||
        first - row_block.first_columns.back() >= max_width) {
      row_block.first_columns.push_back(first);
    }
    tiles.push_back(Index(row_block.first_columns.size() - 1));
  }
  return tiles;
}

void fill(TiledMatrix::RowBlock& row_block, const CsrView& pattern,
          std::span<const Weight> weights) {
  const std::vector<Index> tiles = partition_columns(row_block, pattern);
  // Calls visit(row, tile, begin, end) for each segment of a row's entries that lie in one tile.
  const auto for_each_segment = [&](auto visit) {
    for (std::size_t row = row_block.rows.begin; row < row_block.rows.end; ++row) {
      for (Offset at = pattern.offsets[row], end = pattern.offsets[row + 1]; at < end;) {
        const Offset begin = at;
        const Index tile = tiles[pattern.indices[at] / kMinTileWidth];
        while (at < end && tiles[pattern.indices[at] / kMinTileWidth] == tile) ++at;
        visit(row, tile, begin, at);
      }
    }
  };

  row_block.first_segments.assign(row_block.first_columns.size() + 1, 0);
  std::vector<Offset> next_entry = row_block.first_segments;
  for_each_segment([&](std::size_t, Index tile, Offset begin, Offset end) {
    ++row_block.first_segments[tile + 1];
    next_entry[tile + 1] += end - begin;
  });
  for (auto* sizes : {&row_block.first_segments, &next_entry}) {
    std::partial_sum(sizes->begin(), sizes->end(), sizes->begin());
  }
  row_block.segments.resize(row_block.first_segments.back());
  row_block.columns.resize(next_entry.back());
  row_block.weights.resize(next_entry.back());

  std::vector<Offset> next_segment = row_block.first_segments;
  for_each_segment([&](std::size_t row, Index tile, Offset begin, Offset end) {
    row_block.segments[next_segment[tile]++] = {Index(row - row_block.rows.begin),
                                                Index(end - begin)};
    for (Offset at = begin; at < end; ++at) {
      row_block.columns[next_entry[tile]] = pattern.indices[at] - row_block.first_columns[tile];
      row_block.weights[next_entry[tile]++] = weights[at];
    }
  });
}

}  // namespace

TiledMatrix::TiledMatrix(const CsrView& pattern, std::span<const Weight> weights, int threads)
    : height(pattern.rows()), width(pattern.columns) {
  if (weights.size() != pattern.indices.size()) {
    throw std::invalid_argument("each entry needs one weight");
  }
  for (const RowRange range : split_by_work(pattern.offsets, kRowBlocksPerThread * threads)) {
    row_blocks.emplace_back().rows = range;
  }
  run_tasks(row_blocks.size(), {threads},
            [&](int, std::size_t row_block) { fill(row_blocks[row_block], pattern, weights); });
}

}  // namespace textgraph
