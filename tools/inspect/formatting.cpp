#include <algorithm>
#include <array>
#include <cctype>

#include <fmt/format.h>

#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/command/run_arguments.hpp>
#include <sluice/tools/command/text_table.hpp>
#include <sluice/tools/inspect/formatting.hpp>
#include <sluice/tools/inspect/opened_directory.hpp>

namespace sluice::inspect {
namespace {

constexpr std::uint64_t preview_bytes = kibibytes(4).bytes;

void print_preview(const Request& request, std::string_view start, std::uint64_t size) {
  request.print("\nContent, {}{}\n", to_text(ByteSize{size}),
                preview_bytes < size ? "; this is its start, and --content prints all:"
                : size > 0           ? ":"
                                     : "");
  while (!start.empty()) {
    const std::size_t end = std::min(start.find('\n'), start.size());
    request.print("  {}\n", printable(start.substr(0, end)));
    start.remove_prefix(std::min(end + 1, start.size()));
  }
}

std::string queue_note(const admin::QueueStatus& status) {
  if (status.is_gone) return "gone from the flow";
  std::string note = status.is_full ? "full" : "";
  if (status.penalized == 0) return note;
  return fmt::format("{}{}{} penalized", note.empty() ? "" : note + ", ", status.is_penalized_exact ? "" : "over ",
                     command::grouped(status.penalized));
}

}  // namespace

std::string relative(TimePoint time, TimePoint now) {
  const Duration span = std::chrono::round<std::chrono::seconds>(std::chrono::abs(time - now));
  if (span == Duration::zero()) return "just now";
  return time < now ? to_text(span) + " ago" : "in " + to_text(span);
}

Json time_json(std::optional<TimePoint> time) { return time ? Json(utc_text(*time)) : Json(); }

std::string load_text(const Load& load, std::string_view noun) {
  return fmt::format("{} ({})", command::counted(load.count, noun), to_text(ByteSize{load.bytes}));
}

Json load_json(const Load& load) { return Json::object({{"count", load.count}, {"bytes", load.bytes}}); }

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-_./:").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  std::string word = "'";
  for (const char c : printable(text)) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

std::string command_text(const Request& request, std::string_view words) {
  const std::string directory = request.typed_directory.value_or(data_directory_of(request));
  return fmt::format("`sluice {}{}`", words,
                     directory == command::default_data_directory ? "" : " --data " + shell_word(directory));
}

std::string shown_filename(const FlowFile& flowfile, const Redactor& redactor) {
  return redactor.flowfile(flowfile).get("filename").text();
}

Json flowfile_json(const FlowFile& flowfile, const Redactor& redactor) {
  Json attributes = Json::object();
  for (const auto& [name, value] : redactor.flowfile(flowfile).attributes()) attributes.add(name, value);
  return Json::object({{"uuid", flowfile.uuid().text()},
                       {"size", flowfile.size()},
                       {"entered", time_json(flowfile.entered())},
                       {"attributes", attributes}});
}

void show_flowfile(const Request& request, const FlowFile& flowfile, const Redactor& redactor,
                   const std::vector<std::pair<std::string, std::string>>& facts, Json json) {
  if (!request.json && !request.content) {
    command::TextTable table("<<");
    for (const auto& [name, value] : facts) table.add({name, value});
    command::TextTable attributes("<<<");
    for (const auto& [name, value] : redactor.flowfile(flowfile).attributes()) attributes.add({"", name, value});
    request.print("{}\nAttributes:\n{}", table.text(), attributes.text());
  }
  std::string start;
  try {
    if (request.content) return request.output->write(flowfile.content());
    start = redactor.message(flowfile.content().part(0, preview_bytes).text(), &flowfile);
  } catch (const Exception& error) {
    throw std::runtime_error(error.what());  // the command did start
  }
  if (!request.json) return print_preview(request, start, flowfile.size());
  json.add("content", start);
  json.add("content_is_whole", flowfile.size() <= preview_bytes);
  request.print("{}\n", to_indented_text(json));
}

std::string blocker_text(const admin::Blocker& blocker) {
  constexpr std::array causes{"is disabled", "is stopped", "cannot work", "is waiting for penalties to end",
                              "is working through a backlog"};
  return fmt::format("{}, which {}", printable(blocker.processor), causes.at(static_cast<std::size_t>(blocker.cause)));
}

std::string queues_table(const std::vector<admin::QueueStatus>& queues) {
  command::TextTable table("<>>><");
  table.add({"queue", "flowfiles", "content", "limit", ""});
  for (const admin::QueueStatus& status : queues) {
    std::string limit;
    if (const Connection* connection = status.queue->connection) {
      limit = fmt::format("{} / {}", connection->max_count > 0 ? command::grouped(connection->max_count) : "-",
                          connection->max_size.bytes > 0 ? to_text(connection->max_size) : "-");
    }
    table.add({admin::label(status.queue->name), command::grouped(status.load.count),
               to_text(ByteSize{status.load.bytes}), limit, queue_note(status)});
  }
  return table.text();
}

Json queue_status_json(const admin::QueueStatus& status) {
  constexpr std::array causes{"disabled", "stopped", "outage", "penalties", "backlog"};
  const QueueName& name = status.queue->name;
  const Connection* connection = status.queue->connection;
  const std::optional<admin::Blocker>& blocker = status.blocker;
  return Json::object(
      {{"name", admin::label(name)},
       {"kind", admin::kind_name(name.kind)},
       {"count", status.load.count},
       {"bytes", status.load.bytes},
       {"max_count", connection != nullptr ? connection->max_count : Json()},
       {"max_bytes", connection != nullptr ? connection->max_size.bytes : Json()},
       {"full", status.is_full},
       {"gone", status.is_gone},
       {"blocked_by", blocker ? Json::object({{"processor", blocker->processor},
                                              {"cause", causes.at(static_cast<std::size_t>(blocker->cause))}})
                              : Json()},
       {"penalized", status.penalized},
       {"penalized_is_exact", status.is_penalized_exact},
       {"next_due", time_json(status.next_due)}});
}

Json repository_json(const admin::RepositoryUse& use) {
  return Json::object({{"kind", use.kind}, {"path", use.path}, {"bytes", use.bytes}, {"free_bytes", use.free_bytes}});
}

std::string progress_text(const admin::WaiterState& waiter) {
  const Waiter& wanted = waiter.parked.waiter;
  return fmt::format("{} at {} of {}{}", wanted.counter.empty() ? "total" : quote(wanted.counter), waiter.count,
                     wanted.target, waiter.missing.empty() ? "" : ", missing fragments " + waiter.missing);
}

Json waiter_json(const admin::WaiterState& waiter, const Redactor& redactor) {
  const waiting::ParkedWaiter& parked = waiter.parked;
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : text; };
  return Json::object({{"processor", parked.processor},
                       {"signal", parked.waiter.signal.id},
                       {"service", or_null(parked.waiter.signal.space)},
                       {"counter", or_null(parked.waiter.counter)},
                       {"count", waiter.count},
                       {"target", parked.waiter.target},
                       {"missing_fragments", or_null(waiter.missing)},
                       {"flowfiles", parked.flowfiles.count},
                       {"uuid", parked.flowfiles[0].uuid().text()},
                       {"filename", shown_filename(parked.flowfiles[0], redactor)},
                       {"since", time_json(parked.since)},
                       {"expires", time_json(parked.since + parked.waiter.patience)}});
}

command::ExitCode report(const Request& request, const admin::RepairResult& repaired, std::string_view verb,
                         std::string_view noun, std::string_view rest) {
  std::uint64_t left = 0;
  for (const auto& [processor, count] : repaired.left) {
    left += count;
    request.output->note(fmt::format("left {} of {}, which is a source or has gone from the flow: say where with --to",
                                     command::counted(count, noun), quote(processor)));
  }
  const admin::Selection selection = selection_of(request);
  const std::uint64_t wanted = std::min<std::uint64_t>(selection.uuids.size(), selection.left);
  const std::uint64_t lacking = wanted - std::min(wanted, repaired.load.count + left);
  if (lacking > 0) request.output->note(fmt::format("{} matched nothing", command::counted(lacking, "uuid")));

  if (request.json) {
    Json json = load_json(repaired.load);
    json.add("restarted", repaired.restarted);
    json.add("left", left);
    request.print("{}\n", to_indented_text(json));
  } else {
    request.print("{} {}{}.\n", verb, load_text(repaired.load, noun), printable(rest));
    if (repaired.restarted > 0) {
      request.print("{} of them had been split in part, and will be read from the start again.\n",
                    command::grouped(repaired.restarted));
    }
  }
  return left + lacking > 0 ? command::ExitCode::failed : command::ExitCode::fine;
}

}  // namespace sluice::inspect
