#include <algorithm>
#include <functional>

#include <sluice/flows/base/text.hpp>
#include <sluice/tools/cli/run_summary.hpp>
#include <sluice/tools/command/text_table.hpp>

namespace sluice::cli {
namespace {

Json milliseconds(Duration duration) {
  return Json(Json::Kind::number, fmt::format("{:.3f}", std::chrono::duration<double, std::milli>(duration).count()));
}

Json load_json(const Load& load) { return Json::object({{"count", load.count}, {"bytes", load.bytes}}); }

Json processor_json(const ProcessorStatistics& processor) {
  Json sent = Json::object();
  for (const auto& [relationship, load] : processor.sent) sent.add(relationship, load_json(load));
  return Json::object({{"name", processor.name},
                       {"type", processor.type},
                       {"taken", load_json(processor.taken)},
                       {"sent", sent},
                       {"dead_letters", processor.dead_letters},
                       {"retries", processor.retries},
                       {"parked", processor.parked},
                       {"runs", processor.runs},
                       {"busy_ms", milliseconds(processor.busy)},
                       {"outage", processor.outage.empty() ? Json() : processor.outage}});
}

Json queue_json(const QueueStatistics& queue) {
  return Json::object({{"name", queue.name},
                       {"queued", load_json(queue.queued)},
                       {"peak_count", queue.peak_count},
                       {"max_count", queue.max_count}});
}

Json reason_json(const RunSummary::Reason& reason) {
  return Json::object({{"processor", reason.processor}, {"reason", reason.text}, {"count", reason.count}});
}

std::string processor_table(const Statistics& statistics) {
  command::TextTable table("<<>>><");
  table.add({"processor", "type", "in", "content in", "busy", "out"});
  for (const ProcessorStatistics& processor : statistics.processors) {
    std::string out;
    for (const auto& [relationship, load] : processor.sent) {
      if (load.count > 0)
        out += fmt::format("{}{} {}", out.empty() ? "" : ", ", command::grouped(load.count), relationship);
    }
    table.add(
        {processor.name, processor.type, command::grouped(processor.taken.count),
         to_text(ByteSize{processor.taken.bytes}),
         fmt::format("{} ms", command::grouped(std::chrono::round<std::chrono::milliseconds>(processor.busy).count())),
         out.empty() ? "-" : out});
  }
  return table.text();
}

/// A line for each queue or processor that still holds flowfiles.
std::string remaining_text(const Statistics& statistics) {
  std::string text;
  std::uint64_t found = 0;
  const auto add = [&](std::uint64_t count, std::string_view state, std::string_view place) {
    if (count > 0) text += fmt::format("  {} {} {}\n", command::grouped(count), state, printable(place));
    found += count;
  };
  for (const QueueStatistics& queue : statistics.queues) add(queue.queued.count, "queued in", queue.name);
  for (const ProcessorStatistics& processor : statistics.processors) add(processor.parked, "parked at", processor.name);
  add(statistics.remaining - std::min(found, statistics.remaining), "stored under", "names that this flow lacks");
  return text;
}

}  // namespace

void RunSummary::observe(const Passage& passage) {
  constexpr std::size_t max_reasons = 10;
  if (!passage.dead_letter) return;
  const std::string_view text = passage.reason.empty() ? passage.relationship : passage.reason;
  const auto known = std::ranges::find_if(
      reasons, [&](const Reason& reason) { return reason.processor == passage.processor && reason.text == text; });
  if (known != reasons.end()) {
    known->count += passage.batch.size();
  } else if (reasons.size() < max_reasons) {
    reasons.push_back({std::string(passage.processor), std::string(text), passage.batch.size()});
  }
}

command::ExitCode RunSummary::exit_code() const {
  const bool in_outage = std::ranges::any_of(statistics.processors, [](const auto& it) { return !it.outage.empty(); });
  const bool unfinished =
      interrupted || in_outage || !troubles.empty() || statistics.dead_letters > 0 || statistics.remaining > 0;
  return failure || (once && unfinished) ? command::ExitCode::failed : command::ExitCode::fine;
}

std::string RunSummary::text() const {
  std::string text = processor_table(statistics);
  const std::string_view end = failure ? "Failed" : interrupted ? "Stopped" : "Finished";
  text += fmt::format("\n{} after {}: {}, {} remaining.\n", end, to_text(elapsed),
                      command::counted(statistics.dead_letters, "dead letter"),
                      command::counted(statistics.remaining, "flowfile"));
  text += remaining_text(statistics);
  if (statistics.expired > 0)
    text += fmt::format("  {} expired in queues\n", command::counted(statistics.expired, "flowfile"));

  std::uint64_t explained = 0;
  for (const Reason& reason : reasons) {
    text += fmt::format("  {} at {}: {}\n", command::counted(reason.count, "dead letter"), printable(reason.processor),
                        printable(reason.text.substr(0, 500)));
    explained += reason.count;
  }
  if (explained < statistics.dead_letters) {
    text +=
        fmt::format("  {} for other reasons\n", command::counted(statistics.dead_letters - explained, "dead letter"));
  }
  for (const ProcessorStatistics& processor : statistics.processors) {
    if (processor.outage.empty()) continue;
    text += fmt::format("  {} cannot work: {}\n", printable(processor.name), printable(processor.outage));
  }
  for (const Trouble& trouble : troubles) text += fmt::format("  {}\n", printable(trouble.text()));
  return text;
}

Json RunSummary::json() const {
  const auto since_start = [&](std::optional<TimePoint> time) {
    return time ? milliseconds(*time - process_start) : Json();
  };
  const auto epoch = [](std::optional<TimePoint> time) { return time ? time->time_since_epoch().count() : Json(); };
  return Json::object({{"flow", flow},
                       {"exit_code", static_cast<int>(exit_code())},
                       {"interrupted", interrupted},
                       {"failure", failure},
                       {"troubles", Json::array_of(troubles, std::mem_fn(&Trouble::text))},
                       {"remaining", statistics.remaining},
                       {"dead_letters", statistics.dead_letters},
                       {"dead_letter_reasons", Json::array_of(reasons, reason_json)},
                       {"expired", statistics.expired},
                       {"restarts", statistics.restarts},
                       {"transactions", statistics.transactions},
                       {"commits", statistics.commits},
                       {"signal_updates", statistics.signal_updates},
                       {"deepest_mailbox", statistics.deepest_mailbox},
                       {"first_flowfile_ms", since_start(statistics.first_flowfile)},
                       {"last_commit_ms", since_start(statistics.last_commit)},
                       {"first_flowfile_epoch_ns", epoch(statistics.first_flowfile)},
                       {"last_commit_epoch_ns", epoch(statistics.last_commit)},
                       {"elapsed_ms", milliseconds(elapsed)},
                       {"processors", Json::array_of(statistics.processors, processor_json)},
                       {"queues", Json::array_of(statistics.queues, queue_json)}});
}

}  // namespace sluice::cli
