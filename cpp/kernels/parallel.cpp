#include "kernels/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <stdexcept>
#include <thread>

namespace textgraph {

std::vector<RowRange> split_by_work(std::span<const std::int64_t> cumulative_work,
                                    std::int64_t max_ranges) {
  const std::size_t rows = cumulative_work.size() - 1;
  const std::int64_t work_per_range =
      cumulative_work.back() / std::max<std::int64_t>(max_ranges, 1) + 1;
  std::vector<RowRange> ranges;
  for (std::size_t begin = 0, end = 1; end <= rows; ++end) {
    if (end == rows || cumulative_work[end] - cumulative_work[begin] >= work_per_range) {
      ranges.push_back({begin, end});
      begin = end;
    }
  }
  return ranges;
}

void run_tasks(std::size_t count, const Execution& execution,
               const std::function<void(int, std::size_t)>& task) {
  if (execution.threads < 1) throw std::invalid_argument("threads must be at least 1");
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;
  const auto record_failure = [&] {
    if (!failed.exchange(true)) failure = std::current_exception();
  };
  const auto work = [&](int worker) {
    try {
      for (std::size_t index = next++; index < count && !failed; index = next++) {
        if (worker == 0 && execution.progress) execution.progress(double(index) / double(count));
        task(worker, index);
      }
    } catch (...) {
      record_failure();
    }
  };

  std::vector<std::thread> threads;
  try {
    const int workers = int(std::min(std::size_t(execution.threads), count));
    for (int worker = 1; worker < workers; ++worker) threads.emplace_back(work, worker);
  } catch (...) {
    record_failure();
  }
  work(0);
  for (std::thread& thread : threads) thread.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace textgraph
