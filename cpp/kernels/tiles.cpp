#include "kernels/tiles.hpp"

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace textgraph {
namespace {

using Tile = TiledMatrix::Tile;

// Enough to balance the threads. Each row block reads the dense matrix again.
constexpr std::int64_t kRowBlocksPerThread = 8;
// A tile's width is a multiple of this many columns, whose dense rows fit a 32 KB L1 cache.
constexpr Index kStripWidth = 96;
// With fewer entries in the mean row of a tile, fetching the sums costs more than is saved.
constexpr Offset kMinEntriesPerRow = 3;
// Segments of this length or more are left in the order of their rows.
constexpr Offset kSortedLengths = 32;

// The dense rows of a tile and of the next, which is being prefetched, about fill the L2 cache.
Index max_tile_width() {
  long cache_bytes = 0;
#ifdef _SC_LEVEL2_CACHE_SIZE
  cache_bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
  return Index(std::clamp(cache_bytes / (2 * 64 * TiledMatrix::kMaxLines), 1024L, 4096L));
}

// Makes each tile as narrow as its entries allow, and returns the tile of each strip of columns.
std::vector<Index> partition_columns(TiledMatrix::RowBlock& row_block, const CsrView& pattern) {
  const auto [begin, end] = row_block.rows;
  std::vector<Offset> entries(pattern.columns / kStripWidth + 1);
  for (Offset at = pattern.offsets[begin]; at < pattern.offsets[end]; ++at) {
    ++entries[pattern.indices[at] / kStripWidth];
  }
  const Offset enough = kMinEntriesPerRow * Offset(end - begin);
  const Index max_width = max_tile_width();
  std::vector<Tile>& tiles = row_block.tiles;
  std::vector<Index> tile_of_strip;
  for (std::size_t strip = 0; strip < entries.size(); ++strip) {
    const Index first = Index(strip) * kStripWidth;
    if (tiles.empty() || std::max(tiles.back().entries, entries[strip]) >= enough ||
        tiles.back().width + kStripWidth > max_width) {
      tiles.push_back({first, 0, 0, 0});
    }
    tiles.back().width += std::min(kStripWidth, pattern.columns - first);
    tiles.back().entries += entries[strip];
    tile_of_strip.push_back(Index(tiles.size() - 1));
  }
  return tile_of_strip;
}

// A counting sort of the segments, by tile and then by length.
void fill(TiledMatrix::RowBlock& row_block, const CsrView& pattern,
          std::span<const Weight> weights) {
  struct Bucket {
    Offset segments = 0;
    Offset entries = 0;
  };
  const std::vector<Index> tile_of_strip = partition_columns(row_block, pattern);
  std::vector<Bucket> buckets(row_block.tiles.size() * kSortedLengths);
  const auto for_each_segment = [&](auto visit) {
    for (std::size_t row = row_block.rows.begin; row < row_block.rows.end; ++row) {
      for (Offset at = pattern.offsets[row], end = pattern.offsets[row + 1]; at < end;) {
        const Offset begin = at;
        const Index number = tile_of_strip[pattern.indices[at] / kStripWidth];
        Tile& tile = row_block.tiles[number];
        while (at < end &&
               std::uint32_t(pattern.indices[at] - tile.first_column) < std::uint32_t(tile.width)) {
          ++at;
        }
        Bucket& bucket =
            buckets[number * kSortedLengths + std::min(at - begin, kSortedLengths) - 1];
        visit(row, tile, bucket, begin, at);
      }
    }
  };

  for_each_segment([](std::size_t, Tile& tile, Bucket& size, Offset begin, Offset end) {
    ++tile.segments;
    ++size.segments;
    size.entries += end - begin;
  });
  Bucket total;
  for (Bucket& bucket : buckets) {
    const Bucket size = std::exchange(bucket, total);
    total = {total.segments + size.segments, total.entries + size.entries};
  }
  row_block.segments.resize(total.segments);
  row_block.columns.resize(total.entries);
  row_block.weights.resize(total.entries);

  for_each_segment([&](std::size_t row, const Tile& tile, Bucket& next, Offset begin, Offset end) {
    row_block.segments[next.segments++] = {Index(row - row_block.rows.begin), Index(end - begin)};
    for (Offset at = begin; at < end; ++at, ++next.entries) {
      row_block.columns[next.entries] = pattern.indices[at] - tile.first_column;
      row_block.weights[next.entries] = weights[at];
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
