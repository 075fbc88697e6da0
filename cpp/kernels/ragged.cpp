#include "kernels/ragged.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace textgraph {

Ragged build_ragged(std::span<const Offset> cumulative_work, int threads,
                    const std::function<RowAppender()>& new_appender) {
  const std::vector<RowRange> ranges = split_by_work(cumulative_work, 8 * std::int64_t(threads));
  std::vector<Buffer<Index>> parts(ranges.size());
  std::vector<RowAppender> appenders(std::min(ranges.size(), std::size_t(threads)));
  Ragged result;
  result.offsets.resize(cumulative_work.size());
  run_tasks(ranges.size(), {threads}, [&](int worker, std::size_t part) {
    if (!appenders[worker]) appenders[worker] = new_appender();
    Buffer<Index> ids;
    for (std::size_t row = ranges[part].begin; row < ranges[part].end; ++row) {
      const std::size_t before = ids.size();
      appenders[worker](Index(row), ids);
      result.offsets[row + 1] = Offset(ids.size() - before);
    }
    parts[part] = std::move(ids);
  });
  std::partial_sum(result.offsets.begin(), result.offsets.end(), result.offsets.begin());
  result.ids.resize(result.offsets.back());
  for (std::size_t part = 0; part < parts.size(); ++part) {
    std::ranges::copy(std::exchange(parts[part], {}),
                      result.ids.begin() + result.offsets[ranges[part].begin]);
  }
  return result;
}

}  // namespace textgraph
