#include <sluice/flows/base/spelling.hpp>
#include <sluice/flows/base/text.hpp>
#include <sluice/tools/command/text_table.hpp>
#include <sluice/tools/inspect/commands.hpp>
#include <sluice/tools/inspect/formatting.hpp>
#include <sluice/tools/inspect/listing.hpp>
#include <sluice/tools/inspect/opened_directory.hpp>

namespace sluice::inspect {
namespace {

/// Leaves room for sums, and for what Notify adds later.
constexpr std::int64_t max_value = 1'000'000'000'000'000;

std::string name_text(const SignalName& name) {
  return name.space.empty() ? name.id : fmt::format("{} (in {})", name.id, name.space);
}

std::string counters_text(const waiting::Counters& counters) {
  std::string text;
  for (const auto& [name, count] : counters) text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", name, count);
  return text.empty() ? "-" : text;
}

std::string waiting_text(const admin::SignalState& signal) {
  return (signal.is_waiting_exact ? "" : "over ") + command::grouped(signal.waiting);
}

Json signal_json(const admin::SignalState& signal, const Redactor& redactor) {
  const auto waiter = [&](const admin::WaiterState& it) { return waiter_json(it, redactor); };
  Json counters = Json::object();
  for (const auto& [name, count] : signal.counters) counters.add(name, count);
  return Json::object({{"signal", signal.name.id},
                       {"service", signal.name.space.empty() ? Json() : signal.name.space},
                       {"counters", counters},
                       {"changed", time_json(signal.changed)},
                       {"waiting", signal.waiting},
                       {"waiting_is_exact", signal.is_waiting_exact},
                       {"waiters", Json::array_of(signal.waiters, waiter)}});
}

command::ExitCode report_unknown(const Request& request) {
  request.output->note(fmt::format("the signal {} has no counters and no waiters; {} lists those that do",
                                   quote(request.subject), command_text(request, "signals")));
  return command::ExitCode::failed;
}

command::ExitCode list_waiters(const Request& request, const OpenedDirectory& opened) {
  const admin::StoredFlow& flow = opened.flow;
  admin::SignalReader reader(flow);
  const std::optional<admin::SignalState> signal =
      reader.read(reader.name_for(request.subject, request.service), limit_of(request));
  if (!signal) return report_unknown(request);
  std::uint64_t shown = 0;
  for (const admin::WaiterState& waiter : signal->waiters) shown += waiter.parked.flowfiles.count;
  const bool has_more = shown < signal->waiting || !signal->is_waiting_exact;
  if (request.json) {
    request.print("{}\n",
                  to_indented_text(Json::object(
                      {{"signals", Json::array({signal_json(*signal, opened.redactor)})}, {"more", has_more}})));
    return command::ExitCode::fine;
  }
  command::TextTable facts("<<");
  facts.add({"signal", name_text(signal->name)});
  facts.add({"counters", counters_text(signal->counters)});
  if (signal->changed) facts.add({"changed", relative(*signal->changed, flow.now())});
  facts.add({"waiting", waiting_text(*signal)});
  command::TextTable waiters("<><><");
  waiters.add({"processor", "flowfiles", "first", "expires", "for"});
  for (const admin::WaiterState& waiter : signal->waiters) {
    const waiting::ParkedWaiter& parked = waiter.parked;
    waiters.add({parked.processor, command::grouped(parked.flowfiles.count), parked.flowfiles[0].uuid().text(),
                 relative(parked.since + parked.waiter.patience, flow.now()), progress_text(waiter)});
  }
  request.print("{}{}", facts.text(), signal->waiters.empty() ? "" : "\n" + waiters.text());
  if (has_more) {
    const std::string parking = admin::label({QueueName::Kind::parked, signal->waiters.back().parked.processor});
    request.print("There are more: {} lists them.\n", command_text(request, "queue list " + shell_word(parking)));
  }
  return command::ExitCode::fine;
}

}  // namespace

command::ExitCode list_signals_command(const Request& request) {
  const OpenedDirectory opened(request);
  if (!request.subject.empty()) return list_waiters(request, opened);

  Listing listing(request, "signals", "<<>><", {"signal", "counters", "changed", "waiting", "for"});
  admin::SignalReader(opened.flow).for_each([&](const admin::SignalState& signal) {
    if (request.service && signal.name.space != *request.service) return true;
    return listing.add(
        [&] {
          return Listing::Cells{
              command::shortened(name_text(signal.name)), command::shortened(counters_text(signal.counters)),
              signal.changed ? relative(*signal.changed, opened.flow.now()) : "-", waiting_text(signal),
              signal.waiters.empty() ? "" : progress_text(signal.waiters.front())};
        },
        [&] { return signal_json(signal, opened.redactor); });
  });
  listing.finish("There are no signals.");
  return command::ExitCode::fine;
}

command::ExitCode set_signal_command(const Request& request) {
  const std::int64_t value = parse_integer(trim(request.value)).value_or(-1);
  if (value < 0 || value > max_value) {
    throw Error("the value {} is not a whole number from 0 to {}", quote(request.value), command::grouped(max_value));
  }
  OpenedDirectory opened(request, store::Store::Access::repair);
  admin::SignalReader reader(opened.flow);
  const SignalName name = reader.name_for(request.subject, request.service);
  const std::string counter = request.counter ? *request.counter : reader.counter_for(name);
  const bool is_new = !reader.read(name, 0);
  const admin::RepairResult released =
      opened.repair([&](admin::Repairs& repairs) { return repairs.set_signal(name, counter, value); });
  // A reader keeps what it has seen of the index, so the first would miss the change.
  const admin::SignalState after = admin::SignalReader(opened.flow).read(name, 1).value_or(admin::SignalState{name});
  const std::string what = counter.empty() ? "the total" : "the counter " + quote(counter);

  if (request.json) {
    Json json = signal_json(after, opened.redactor);
    json.add("released", released.load.count);
    request.print("{}\n", to_indented_text(json));
  } else if (is_new) {
    request.print("Set {} of the new signal {} to {}. Nothing waits on it yet.\n", what, quote(name.id), value);
  } else {
    request.print("Set {} of {} to {}, which released {}{}.\n", what, quote(name.id), value,
                  command::counted(released.load.count, "flowfile"),
                  after.waiting > 0 ? fmt::format("; still waiting: {}", waiting_text(after)) : "");
  }
  return command::ExitCode::fine;
}

command::ExitCode clear_signal_command(const Request& request) {
  OpenedDirectory opened(request, store::Store::Access::repair);
  admin::SignalReader reader(opened.flow);
  const std::optional<admin::SignalState> before = reader.read(reader.name_for(request.subject, request.service), 1);
  if (!before) return report_unknown(request);
  opened.repair([&](admin::Repairs& repairs) {
    repairs.clear_signal(before->name);
    return admin::RepairResult{};
  });

  if (request.json) {
    request.print("{}\n", to_indented_text(signal_json(*before, opened.redactor)));
  } else {
    request.print("Cleared {}, which had {}{}.\n", quote(before->name.id),
                  before->counters.empty() ? "no counters" : printable(counters_text(before->counters)),
                  before->waiting > 0 ? fmt::format("; still waiting: {}", waiting_text(*before)) : "");
  }
  return command::ExitCode::fine;
}

void add_signal_commands(command::Command sluice, const RequestOptions& options) {
  Request& request = options.request();
  const auto add_signal = [&](command::Command to, bool is_required) {
    add_text(to, "SIGNAL", "", request.subject, "The signal's identifier").required(is_required);
    to.option("--service", request.service, "The signal's Distributed Cache Service, if the flow has several")
        .value_name("NAME");
  };

  const command::Command signals =
      options.add_command(sluice, "signals", "List, set or clear the signals of Wait and Notify", list_signals_command);
  const command::Command list =
      options.add_command(signals, "list", "List the signals, or the waiters of one", list_signals_command);
  for (const command::Command each : {signals, list}) {
    add_signal(each, false);
    options.add_listing_limit(each);
  }

  const command::Command set = options.add_command(
      signals, "set", "Set a counter, and release the waiters that it satisfies", set_signal_command);
  add_signal(set, true);
  add_text(set, "VALUE", "", request.value, "A whole number").required();
  set.option("--counter", request.counter, "The counter to set; '' is the total (default: the one that is waited on)")
      .value_name("NAME");

  add_signal(
      options.add_command(signals, "clear", "Delete a signal's counters; its waiters stay", clear_signal_command),
      true);
}

}  // namespace sluice::inspect
