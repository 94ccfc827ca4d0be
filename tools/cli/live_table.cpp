#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include <sluice/tools/cli/live_table.hpp>
#include <sluice/tools/command/text_table.hpp>

namespace sluice::cli {
namespace {

struct Activity {
  const ProcessorStatistics* processor = nullptr;
  std::uint64_t rate = 0;
  std::uint64_t queued = 0;
  double fullness = 0;  ///< of the fullest input queue

  auto weight() const { return std::tuple(!processor->outage.empty(), queued, rate, processor); }
};

std::uint64_t sent_by(const ProcessorStatistics& processor) {
  std::uint64_t count = 0;
  for (const auto& sent : processor.sent) count += sent.load.count;
  return count;
}

std::string gauge(double fullness) {
  constexpr std::size_t width = 10;
  const auto filled = static_cast<std::size_t>(std::min(fullness, 1.0) * width + 0.99);
  return fmt::format("[{:{}}]", std::string(filled, '#'), width);
}

}  // namespace

std::string LiveTable::frame(const Statistics& statistics, Duration elapsed, std::size_t lines) {
  const double seconds = std::max(std::chrono::duration<double>(elapsed - elapsed_).count(), 1e-3);
  elapsed_ = elapsed;

  std::vector<Activity> rows;
  std::map<std::string_view, std::size_t> row_of;
  std::uint64_t top_rate = 0;
  for (const ProcessorStatistics& processor : statistics.processors) {
    const std::uint64_t count = sent_by(processor);
    const std::uint64_t gain = count - std::min(count, std::exchange(counts_[processor.name], count));
    row_of.emplace(processor.name, rows.size());
    rows.push_back({&processor, static_cast<std::uint64_t>(static_cast<double>(gain) / seconds)});
    top_rate = std::max(top_rate, rows.back().rate);
  }
  for (const QueueStatistics& queue : statistics.queues) {
    Activity& row = rows[row_of.at(queue.to)];
    row.queued += queue.queued.count;
    if (queue.max_count == 0) continue;
    row.fullness =
        std::max(row.fullness, static_cast<double>(queue.queued.count) / static_cast<double>(queue.max_count));
  }

  std::string headline =
      fmt::format("running for {}: {} flowfiles/s, {} in the flow, {}\n",
                  to_text(std::chrono::floor<std::chrono::seconds>(elapsed)), command::grouped(top_rate),
                  command::grouped(statistics.remaining), command::counted(statistics.dead_letters, "dead letter"));
  if (lines < 3) return headline;
  if (rows.size() > lines - 2) {
    std::ranges::sort(rows, std::greater(), &Activity::weight);
    rows.resize(lines - 2);
    std::ranges::sort(rows, {}, &Activity::processor);
  }

  command::TextTable table("<>>><><");
  // The wide headings keep the columns still while the numbers change.
  table.add({"processor", "        out", "     out/s", "   queued", "", "parked", ""});
  for (const Activity& row : rows) {
    table.add({row.processor->name, command::grouped(sent_by(*row.processor)), command::grouped(row.rate),
               command::grouped(row.queued), gauge(row.fullness), command::grouped(row.processor->parked),
               row.processor->outage});
  }
  return headline + table.text();
}

}  // namespace sluice::cli
