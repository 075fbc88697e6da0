#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace textgraph {

struct Execution {
  int threads = 1;
  // Called with the fraction of tasks started, on the calling thread only. It cancels by throwing.
  std::function<void(double)> progress = nullptr;
};

struct RowRange {
  std::size_t begin;
  std::size_t end;
};

// Partitions rows into ranges of about equal work, given the prefix sums of their work (from 0).
// By default there are enough to balance many threads and to report progress smoothly.
std::vector<RowRange> split_by_work(std::span<const std::int64_t> cumulative_work,
                                    std::int64_t max_ranges = 512);

// Calls task(worker, index) for every index below count, with worker < execution.threads.
// The first exception stops the rest, and is rethrown once all the threads have joined.
void run_tasks(std::size_t count, const Execution& execution,
               const std::function<void(int, std::size_t)>& task);

// Calls visit(row) for every row, in parallel. Rows cost in proportion to their entries.
template <typename Visit>
void for_each_row(std::span<const std::int64_t> offsets, int threads, Visit visit) {
  const std::vector<RowRange> ranges = split_by_work(offsets);
  run_tasks(ranges.size(), {threads}, [&](int, std::size_t range) {
    for (std::size_t row = ranges[range].begin; row < ranges[range].end; ++row) visit(row);
  });
}

}  // namespace textgraph
