#include "kernels/tiles.hpp"

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace textgraph {
namespace {

// Enough to balance the threads. Each band reads the dense matrix again.
constexpr std::int64_t kBandsForEachThread = 8;

constexpr Index kNarrowTile = 128;
// With fewer entries in a row of a narrow tile, fetching the row's sums costs more than is saved.
constexpr Offset kLeastRun = 16;

// The dense rows take about half of the second-level cache.
Index widest_tile() {
  long cache_bytes = 0;
#ifdef _SC_LEVEL2_CACHE_SIZE
  cache_bytes = sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
  return Index(std::clamp(cache_bytes / 680, 1536L, 6144L));
}

// Sets the tiles' first columns, and gives the tile of each narrow block of columns.
std::vector<Index> cut_columns(TiledMatrix::Band& band, const Corpus& rows) {
  std::vector<Offset> entries(rows.words / kNarrowTile + 1);
  for (Offset at = rows.offsets[band.rows.begin]; at < rows.offsets[band.rows.end]; ++at) {
    ++entries[rows.tokens[at] / kNarrowTile];
  }
  const Offset crowded = kLeastRun * Offset(band.rows.end - band.rows.begin);
  const Index widest = widest_tile();
  std::vector<Index> tiles;
  for (std::size_t block = 0; block < entries.size(); ++block) {
    const Index first = Index(block) * kNarrowTile;
    if (block == 0 || std::max(entries[block], entries[block - 1]) >= crowded ||
        first - band.first_columns.back() >= widest) {
      band.first_columns.push_back(first);
    }
    tiles.push_back(Index(band.first_columns.size() - 1));
  }
  return tiles;
}

void fill(TiledMatrix::Band& band, const Corpus& rows, std::span<const Weight> weights) {
  const std::vector<Index> tiles = cut_columns(band, rows);
  // Calls visit(row, tile, begin, end) for each run of a row's entries that lie in one tile.
  const auto for_each_run = [&](auto visit) {
    for (std::size_t row = band.rows.begin; row < band.rows.end; ++row) {
      for (Offset at = rows.offsets[row], end = rows.offsets[row + 1]; at < end;) {
        const Offset begin = at;
        const Index tile = tiles[rows.tokens[at] / kNarrowTile];
        while (at < end && tiles[rows.tokens[at] / kNarrowTile] == tile) ++at;
        visit(row, tile, begin, at);
      }
    }
  };

  band.first_runs.assign(band.first_columns.size() + 1, 0);
  std::vector<Offset> next_entry = band.first_runs;
  for_each_run([&](std::size_t, Index tile, Offset begin, Offset end) {
    ++band.first_runs[tile + 1];
    next_entry[tile + 1] += end - begin;
  });
  for (auto* sizes : {&band.first_runs, &next_entry}) {
    std::partial_sum(sizes->begin(), sizes->end(), sizes->begin());
  }
  band.runs.resize(band.first_runs.back());
  band.columns.resize(next_entry.back());
  band.weights.resize(next_entry.back());

  std::vector<Offset> next_run = band.first_runs;
  for_each_run([&](std::size_t row, Index tile, Offset begin, Offset end) {
    band.runs[next_run[tile]++] = {Index(row - band.rows.begin), Index(end - begin)};
    for (Offset at = begin; at < end; ++at) {
      band.columns[next_entry[tile]] = rows.tokens[at] - band.first_columns[tile];
      band.weights[next_entry[tile]++] = weights[at];
    }
  });
}

}  // namespace

TiledMatrix::TiledMatrix(const Corpus& rows, std::span<const Weight> weights, int threads)
    : height(rows.documents()), width(rows.words) {
  if (weights.size() != rows.tokens.size()) {
    throw std::invalid_argument("each entry needs one weight");
  }
  for (const RowRange range : split_by_work(rows.offsets, kBandsForEachThread * threads)) {
    bands.emplace_back().rows = range;
  }
  run_tasks(bands.size(), {threads},
            [&](int, std::size_t band) { fill(bands[band], rows, weights); });
}

}  // namespace textgraph
