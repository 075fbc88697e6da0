#include "kernels/tiles.hpp"

#include <numeric>
#include <stdexcept>

namespace textgraph {
namespace {

// Enough to balance the threads. Each band reads the dense matrix again.
constexpr std::int64_t kBandsForEachThread = 8;

// Calls visit(row, tile, begin, end) for each run of a row's entries that lie in one tile.
template <typename Visit>
void for_each_run(const Corpus& rows, RowRange range, Visit visit) {
  for (std::size_t row = range.begin; row < range.end; ++row) {
    for (Offset at = rows.offsets[row], end = rows.offsets[row + 1]; at < end;) {
      const Offset begin = at;
      const Index tile = rows.tokens[at] / TiledMatrix::kTileWidth;
      while (at < end && rows.tokens[at] / TiledMatrix::kTileWidth == tile) ++at;
      visit(row, tile, begin, at);
    }
  }
}

void fill(TiledMatrix::Band& band, const Corpus& rows, std::span<const Weight> weights) {
  band.first_runs.assign(rows.words / TiledMatrix::kTileWidth + 2, 0);
  band.first_entries = band.first_runs;
  for_each_run(rows, band.rows, [&](std::size_t, Index tile, Offset begin, Offset end) {
    ++band.first_runs[tile + 1];
    band.first_entries[tile + 1] += end - begin;
  });
  for (auto* sizes : {&band.first_runs, &band.first_entries}) {
    std::partial_sum(sizes->begin(), sizes->end(), sizes->begin());
  }
  band.runs.resize(band.first_runs.back());
  band.columns.resize(band.first_entries.back());
  band.weights.resize(band.first_entries.back());

  std::vector<Offset> next_run = band.first_runs, next_entry = band.first_entries;
  for_each_run(rows, band.rows, [&](std::size_t row, Index tile, Offset begin, Offset end) {
    band.runs[next_run[tile]++] = {Index(row - band.rows.begin), Index(end - begin)};
    for (Offset at = begin; at < end; ++at) {
      band.columns[next_entry[tile]] = rows.tokens[at] - tile * TiledMatrix::kTileWidth;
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
